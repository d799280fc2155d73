"""Work that can stop between steps, and go on in another process or on another device."""

from abc import ABC, abstractmethod
from typing import Any


class Resumable(ABC):
    """A subclass names its parts, and extends both methods with its own counters."""

    @abstractmethod
    def parts(self) -> dict[str, Any]:
        """Networks, optimisers and random streams: whatever has a `state_dict`."""

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self.parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self.parts().items():
            part.load_state_dict(state[name])
