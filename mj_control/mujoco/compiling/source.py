"""Writing down expressions as a Python function: each once, and only those that its results need."""

import collections
import functools
import math
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from mj_control.rl.interfaces import CompiledHooks

_LONGEST_INLINED = 300  # characters


class Source:
    """A term is a piece of Python's text: a number, a name, or an entry of an array."""

    def __init__(self) -> None:
        self.exits: list[str] = []  # terms that make the function give None if they are true
        self._objects: dict[str, Any] = {"abs": abs, "inf": math.inf, "nan": math.nan}
        self._names: dict[int, str] = {}
        self._terms: dict[tuple[str, tuple[str, ...]], str] = {}

    def name(self, value: Any) -> str:
        """Returns the term under which the function knows this very object."""
        if id(value) not in self._names:
            self._names[id(value)] = f"g{len(self._names)}"
            self._objects[self._names[id(value)]] = value
        return self._names[id(value)]

    def add(self, template: str, *terms: str) -> str:
        """Returns the term for an expression such as "{0} * {1}". Equal expressions share one."""
        return self._terms.setdefault((template, terms), f"t{len(self._terms)}")

    def call(self, function: Any, *terms: str) -> str:
        places = ", ".join(f"{{{place}}}" for place in range(len(terms)))
        return self.add(f"{self.name(function)}({places})", *terms)

    def object_named(self, term: str) -> Any:
        return self._objects[term]

    def expressions(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """Returns the template and the parts of each term that `add` has given."""
        return {term: key for key, term in self._terms.items()}

    def test(self, conditions: Iterable[str]) -> Callable[[Any, Any], bool | None]:
        """Returns a function of the task and the physics that is true while the conditions hold."""
        return self._define("task, physics", [f"return {' and '.join(conditions)}"])

    def function(
        self, conditions: Iterable[str], reward: str, mapping: type, observation: dict[str, str]
    ) -> CompiledHooks:
        """It gives None unless the conditions hold, and also where Python's floats raise and NumPy's would not."""
        writer = _Writer(self.expressions(), (*self.exits, reward, *observation.values()))
        lines = writer.lines
        lines.append(f"if not ({' and '.join(conditions)}): return None")
        for term in self.exits:
            lines.append(f"if {writer.text(term)}: return None")
        lines.append(f"reward = {writer.text(reward)}")
        lines.append(f"observation = {self.name(mapping)}()")
        for key, term in observation.items():
            lines.append(f"observation[{key!r}] = {writer.text(term)}")
        lines.append("return reward, observation")
        return self._define("task, physics, flat", lines)

    def _define(self, parameters: str, lines: list[str]) -> Any:
        body = "".join(f"        {line}\n" for line in lines)
        text = f"def hooks({parameters}):\n    try:\n{body}    except Exception:\n        return None"
        namespace = dict(self._objects)
        exec(_compiled(text), namespace)
        return namespace.pop("hooks")


class _Writer:
    """What is used once is written where it is used, so that a branch which is not taken costs nothing."""

    def __init__(self, expressions: dict[str, tuple[str, tuple[str, ...]]], results: Iterable[str]) -> None:
        self.lines: list[str] = []
        self._expressions, self._uses = expressions, collections.Counter(results)
        for term, (template, parts) in reversed(expressions.items()):
            for place, part in enumerate(parts if self._uses[term] else ()):
                self._uses[part] += template.count(f"{{{place}}}")

    def text(self, term: str) -> str:
        if term not in self._expressions:
            return term
        template, parts = self._expressions.pop(term)
        text = template.format(*map(self.text, parts))
        if self._uses[term] == 1 and len(text) < _LONGEST_INLINED:
            return f"({text})"
        self.lines.append(f"{term} = {text}")
        return term


@functools.lru_cache(maxsize=256)
def _compiled(text: str) -> CodeType:
    return compile(text, "<a task's compiled hooks>", "exec")
