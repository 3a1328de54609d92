"""The manual's examples run, and its links lead somewhere."""

import re
import sys
import types

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, registry):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", types.ModuleType("example"))
    text, names = page.read_text(encoding="utf-8"), vars(sys.modules["example"])
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target
