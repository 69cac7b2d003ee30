"""Reading values from a service's JSON, which may have any shape."""

from typing import Any


def member(value: Any, *path: str | int) -> Any:
    """The value at a path, or None."""
    for step in path:
        if isinstance(step, int) and isinstance(value, list) and step < len(value):
            value = value[step]
        elif isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value


def token_count(value: Any) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def model_version(value: Any) -> str | None:
    return value[:200] if isinstance(value, str) and value else None
