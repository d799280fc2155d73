"""One call of the user's function: seeded, checked, and with any failure explained."""

import inspect
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from semcomm.errors import UserError, explain, require
from semcomm.randomness import seeded_globals
from semcomm.samples import real_columns

MAX_OUTPUTS = 64


def _resolve(target: str) -> Callable:
    try:
        found = pkgutil.resolve_name(target)
    except SystemExit:
        raise UserError(
            f"channel.target: importing {target} calls sys.exit; put the module's script under "
            "`if __name__ == '__main__':`"
        ) from None
    except Exception as error:
        raise UserError(
            f"channel.target: cannot import {target} ({explain(error)}); write module.function, "
            "for a file module.py in this folder or an installed module"
        ) from None
    require(callable(found), f"channel.target: {target} is no function; write module.function")
    return found


def _shown(row: np.ndarray) -> str:
    return f"x = [{', '.join(f'{value:.9g}' for value in np.atleast_1d(row))}]"


class Simulator:
    """It holds no state of a run, so that a worker process can be given a copy.

    With `may_bisect`, a failed call is repeated on parts of its input, to find the row at fault.
    """

    def __init__(self, target: str | Callable, arguments: dict[str, Any], may_bisect: bool) -> None:
        self.function = _resolve(target) if isinstance(target, str) else target
        self.name = target if isinstance(target, str) else getattr(target, "__name__", repr(target))
        self.arguments, self.may_bisect, self.takes_rng = arguments, may_bisect, False
        with suppress(ValueError):  # compiled functions may have no signature
            self.takes_rng = "rng" in inspect.signature(self.function).parameters

    def _call(self, x: np.ndarray, **keys: Any) -> Any:
        return self.function(x, **keys)

    def _columns(self, returned: Any, x: np.ndarray) -> np.ndarray:
        given = f"for an input of shape {x.shape} that starts with {_shown(x[0])}"
        y = real_columns(returned, f"what {self.name} returned {given}")
        if len(y) != len(x) or not 0 < y.shape[1] <= MAX_OUTPUTS:
            raise self.wrong_shape(np.shape(returned), x)
        return y

    def _returned(self, x: np.ndarray, seed: int) -> Any:
        given = {"rng": np.random.default_rng(seed)} if self.takes_rng else {}
        with seeded_globals(seed, "simulator"):
            return self._call(x.copy(), **given, **self.arguments)

    def _raises(self, x: np.ndarray, seed: int) -> bool:
        try:
            self._returned(x, seed)
        except (Exception, SystemExit):
            return True
        return False

    def _failing_input(self, x: np.ndarray, seed: int) -> str:
        """Halves the batch for as long as a half still makes the function raise."""
        whole, always_raises = x.shape, True
        while len(x) > 1:
            halves = np.array_split(x, 2) if self.may_bisect else []
            if not (raising := [half for half in halves if self._raises(half, seed)]):
                return f"a batch of shape {x.shape} that starts with {_shown(x[0])}"
            x, always_raises = raising[0], always_raises and len(raising) == 2
        hint = "; if it takes only one length, set channel.block to that" * always_raises
        return f"{_shown(x[0])}, in a batch of shape {whole}{hint}"

    def wrong_shape(self, shape: tuple[int, ...], x: np.ndarray) -> UserError:
        return UserError(
            f"{self.name} returned shape {shape} for an input of shape {x.shape} that starts with "
            f"{_shown(x[0])}; it must return a row for each input, always of one length up to "
            f"{MAX_OUTPUTS}"
        )

    def __call__(self, x: np.ndarray, seed: int) -> np.ndarray:
        """Finite real outputs (len(x), dy)."""
        try:
            returned = self._returned(x, seed)
        except SystemExit as stop:
            raise UserError(
                f"{self.name} called sys.exit({stop.code!r}) for {self._failing_input(x, seed)}"
            ) from None
        except Exception as error:
            raise UserError(
                f"{self.name} raised {type(error).__name__} ({' '.join(str(error).split())}) "
                f"for {self._failing_input(x, seed)}"
            ) from error
        y = self._columns(returned, x)
        if not np.isfinite(y).all():
            row, column = np.argwhere(~np.isfinite(y))[0]
            value = str(y[row, column]).replace("nan", "NaN")
            raise UserError(f"{self.name} returned {value} for {_shown(x[row])}")
        return y
