"""The user's simulator: a plain function on NumPy arrays, with no gradient and no likelihood."""

import inspect
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from semcomm.channels.base import Channel, checked_memory
from semcomm.errors import UserError, explain, require
from semcomm.parts import Range
from semcomm.randomness import Rng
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


class FunctionChannel(Channel):
    """y = target(x, **arguments), for x of shape (n, input_dim). y has n rows; complex will do.

    Text gives it complex symbols of shape (n,), or with `input_dim` 2 their (re, im).
    Rows are in time order, and each call is a new stream. A test finds any `memory`.
    NumPy's global generator is seeded for each call, and then put back. A function with a
    parameter `rng` gets a seeded `numpy.random.Generator` there.
    """

    differentiable = False

    def __init__(
        self,
        target: str | Callable | None,
        input_dim: Annotated[int, Range(1, 16)] = 1,
        arguments: dict[str, Any] | None = None,
        memory: bool | str = "auto",
    ) -> None:
        self.stated_memory = checked_memory(memory)
        self.memory = int(self.stated_memory is True)
        if not target:
            raise UserError("channel.target is not set: add channel.target=my_module.my_channel")
        self.function = _resolve(target) if isinstance(target, str) else target
        self.name = target if isinstance(target, str) else getattr(target, "__name__", repr(target))
        self.input_dim, self.arguments = input_dim, arguments or {}
        self.takes_rng, self.carries_text = False, input_dim <= 2
        with suppress(ValueError):  # compiled functions may have no signature
            self.takes_rng = "rng" in inspect.signature(self.function).parameters
        self.output_dim: int | None = None

    @property
    def files(self) -> list[Path]:
        source = getattr(inspect.getmodule(self.function), "__file__", None)
        return [Path(source)] if source else []

    def _call(self, x: np.ndarray, seed: int) -> Any:
        given = {"rng": np.random.default_rng(seed)} if self.takes_rng else {}
        before = np.random.get_state()
        np.random.seed(seed)
        try:
            return self.function(x.copy(), **given, **self.arguments)
        finally:
            np.random.set_state(before)

    def _culprit(self, x: np.ndarray, seed: int) -> str:
        """Halves the batch for as long as a half still makes the function raise."""
        whole = len(x)
        while len(x) > 1:
            raising = []
            for half in np.array_split(x, 2):
                try:
                    self._call(half, seed)
                except (Exception, SystemExit):
                    raising.append(half)
            if not raising:
                return f"a batch of shape {x.shape} that starts with {_shown(x[0])}"
            x = raising[0]
        return f"{_shown(x[0])}, in a batch of shape {(whole, *x.shape[1:])}"

    def _outputs(self, x: np.ndarray, seed: int) -> np.ndarray:
        try:
            returned = self._call(x, seed)
        except SystemExit as stop:
            raise UserError(
                f"{self.name} called sys.exit({stop.code!r}) for {self._culprit(x, seed)}"
            ) from None
        except Exception as error:
            raise UserError(
                f"{self.name} raised {type(error).__name__} ({' '.join(str(error).split())}) "
                f"for {self._culprit(x, seed)}"
            ) from error
        given = f"for an input of shape {x.shape} that starts with {_shown(x[0])}"
        y = real_columns(returned, f"what {self.name} returned {given}")
        self.output_dim = self.output_dim or y.shape[1]
        require(
            y.shape == (len(x), self.output_dim) and 0 < self.output_dim <= MAX_OUTPUTS,
            f"{self.name} returned shape {np.shape(returned)} {given}; it must return a row for "
            f"each input, always of one length up to {MAX_OUTPUTS}",
        )
        if not np.isfinite(y).all():
            row, column = np.argwhere(~np.isfinite(y))[0]
            value = str(y[row, column]).replace("nan", "NaN")
            raise UserError(f"{self.name} returned {value} for {_shown(x[row])}")
        return y

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """In float64, which keeps small noise on a large offset."""
        # A trial that has failed sends NaN, which is no fault of the function's.
        return self._streams(x.detach().nan_to_num(0, 0, 0).double(), rng)

    def sample_symbols(self, x: Tensor, rng: Rng) -> Tensor:
        x = x.detach().double()
        return self._streams(torch.view_as_complex(x) if self.input_dim == 1 else x, rng)

    def _streams(self, x: Tensor, rng: Rng) -> Tensor:
        inputs = x.cpu().numpy()
        seeds = rng.indices(2**32, 1)[:, 0].tolist()
        outputs = [self._outputs(*pair) for pair in zip(inputs, seeds, strict=True)]
        return torch.from_numpy(np.stack(outputs)).to(x.device)
