from typing import Any


def benchmark_spec(id: str) -> Any: ...
