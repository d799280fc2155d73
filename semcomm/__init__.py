"""Channel capacity and text semantic communication experiments."""

from importlib import import_module
from typing import Any

# Each call's module is imported on first use, so that `import semcomm` doesn't wait for torch.
_CALLS = {
    "channel_capacity": "semcomm.capacity.api",
    "information_rate": "semcomm.memory.rate",
    "mutual_information": "semcomm.mi",
    "open_link": "semcomm.text.opened",
    "send": "semcomm.text.untrained",
}
__all__ = list(_CALLS)


def __getattr__(name: str) -> Any:
    if name not in _CALLS:
        raise AttributeError(f"module 'semcomm' has no attribute {name!r}")
    return getattr(import_module(_CALLS[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_CALLS])
