"""Editing MJCF with lxml."""

import copy
from typing import IO, Any

from lxml import etree

from mj_control.utils import validation

Element = Any  # lxml ships no types
_DEEPEST = 496


def parse(file_obj: IO[Any] | str) -> Any:
    """Returns the tree of an XML file, without its blank text."""
    return etree.parse(file_obj, etree.XMLParser(remove_blank_text=True))


def find_element(root: Element, tag: str, name: str) -> Element:
    """Returns the first element below `root` with this tag and name."""
    candidates = root.findall(f".//{tag}")
    for element in candidates:
        if element.get("name") == name:
            return element
    raise ValueError(validation.unknown(tag, name, (element.get("name") for element in candidates)))


def remove_elements(root: Element, tag: str, *names: str) -> None:
    """Deletes the named elements, with all that they contain."""
    for name in names:
        element = find_element(root, tag, name)
        element.getparent().remove(element)


def nested_element(element: Element, depth: int) -> Element:
    """Nests `depth` copies of `element` inside it, each in the last, and returns `element`."""
    original, innermost = copy.deepcopy(element), element
    for _ in range(depth):
        innermost.append(copy.deepcopy(original))
        innermost = innermost[-1]
    return element


def numbers(*values: float) -> str:
    """Returns an attribute's text for these numbers, with no digit lost."""
    return " ".join(repr(float(value)) for value in values)


def require_depth(what: str, count: int) -> None:
    """Refuses a chain of bodies before it is built, if MuJoCo's parser would afterwards."""
    if count > _DEEPEST:
        raise ValueError(f"A model can have at most {_DEEPEST} {what} in a chain, but {count:,} were asked for.")
