"""The names that the manual of the last release shows are all still here."""

import json
import pkgutil

import pytest
from composed_tasks import Recipe, make
from helpers import ROOT

from mj_control import batch, gym, suite

# For each module, class or kind of object, those of its attributes that the manual has in its code.
DOCUMENTED = json.loads((ROOT / "tests/data/documented-names.json").read_text(encoding="utf-8"))
OBJECTS = {
    "environment": lambda: suite.load("pendulum", "swingup"),
    "physics": lambda: suite.load("pendulum", "swingup").physics,
    "batch": lambda: suite.load_batch("pendulum", "swingup", 2),
    "looped batch": lambda: batch.build(lambda seed: make(Recipe((), (), (), (), (), False, True), seed), 2),
    "mixed singles": lambda: suite.load_mixed(["pendulum-swingup"]),
    "mixed batches": lambda: suite.load_mixed(["pendulum-swingup"], 5),
    "asynchronous batch": lambda: suite.load_async("pendulum", "swingup", 2, 1),
    "Gymnasium environment": lambda: gym.make("pendulum-swingup").unwrapped,
    "Gymnasium vector": lambda: gym.make_vec("pendulum-swingup", 2).unwrapped,
}


@pytest.mark.parametrize("owner", DOCUMENTED)
@pytest.mark.vectorized
def test_a_documented_name_is_there(owner):
    found = OBJECTS[owner]() if owner in OBJECTS else pkgutil.resolve_name(owner)
    assert not [name for name in DOCUMENTED[owner] if not hasattr(found, name)]
