"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import sys
import types

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.vectorized
def test_page(page, tmp_path, monkeypatch, registry):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", types.ModuleType("example"))
    text, names = page.read_text(encoding="utf-8"), vars(sys.modules["example"])
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if page.name != "jax.md":  # whose examples run with the other tests of JAX
            exec(example, names)
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings], (
                name,
                anchor,
            )


def test_the_page_of_tasks_is_current():
    page = runpy.run_path(ROOT / "docs/make_tasks_page.py")["page"]()
    assert page == (ROOT / "docs/tasks.md").read_text(encoding="utf-8"), "run docs/make_tasks_page.py"


def test_the_pictures_stay_small():
    assert sum(path.stat().st_size for kind in ("png", "jpg", "webp") for path in ROOT.glob(f"docs/**/*.{kind}")) < 10e6
