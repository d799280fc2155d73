"""The result of a capture: its rate, and what the best receivers made of each symbol."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from semcomm.files import replacing
from semcomm.receivers.rate import ReceiverOutput
from semcomm.receivers.series import as_complex
from semcomm.result import PER_NAT, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class CaptureResult(Result):
    """A `Result` with arrays that have a row for each received symbol, all held out.

    Attributes:
        value: The rate for each symbol, in `unit`.
        low: The low end of its interval of about 95 %.
        high: Its top, which is H(X) or infinity unless a receiver passed its checks.
        stderr: The standard error of `value`.
        kind: `estimate`, or `lower_bound` where the true rate may be much higher.
        flag: Empty, `model_limited`, `unaligned` or `data_limited`.
        quantities: The rows of the table, such as `gmi` and `ber`.
        notes: What was found in the recording, and which receiver was the best.
        unit: `nats` or `bits`.
        rows: The row of tx that each symbol comes from. A pattern that repeats comes round again.
        symbols: The equaliser's output, in tx's units: the symbols plus noise. Complex where tx has
            pairs of columns, with a column for each polarisation or subcarrier if it has several.
        llrs: ln P(0 | y) - ln P(1 | y) for each bit of a symbol's label, the highest first. They
            are 0 at pilots, and None where the points have no labels.
        densities: Each symbol's information density, in `unit`. Their mean is the rate.
        response: The fitted impulse response (lags, columns of a symbol's samples, columns of tx),
            centred, with both sides at unit power.

    Examples:
        >>> import semcomm
        >>> rng = np.random.default_rng(0)
        >>> tx = rng.choice([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], 4000)
        >>> rx = 0.1j * (tx + rng.normal(size=(4000, 2)) @ [0.3, 0.3j])
        >>> result = semcomm.information_rate(tx, rx)
        >>> result.symbols.shape, result.llrs.shape, round(result["snr_db_effective"])
        ((4000,), (4000, 2), 10)
    """

    rows: np.ndarray = field(kw_only=True, compare=False)
    symbols: np.ndarray = field(kw_only=True, compare=False)
    llrs: np.ndarray | None = field(kw_only=True, compare=False)
    densities: np.ndarray = field(kw_only=True, compare=False)
    response: np.ndarray = field(kw_only=True, compare=False)

    @staticmethod
    def arrays_of(found: ReceiverOutput, rows: np.ndarray) -> dict[str, Any]:
        symbols = found.equalised.reshape(len(rows), -1)  # a grid gets its shape back
        symbols = symbols if symbols.shape[1] % 2 else as_complex(symbols)
        return {
            "rows": rows,
            "symbols": symbols[:, 0] if symbols.shape[1] == 1 else symbols,
            "llrs": None if found.llrs is None else found.llrs.reshape(len(rows), -1),
            "densities": found.densities
            if len(found.densities) == len(rows)
            else found.densities.reshape(len(rows), -1),
            "response": found.response,
        }

    def in_unit(self, unit: str) -> Self:
        converted = super().in_unit(unit)
        return replace(converted, densities=self.densities * (PER_NAT[unit] / PER_NAT[self.unit]))

    def plot(self) -> "Figure":
        """The constellation, the channel's response, and the rate against time."""
        from semcomm.captures.figure import capture_figure  # matplotlib is slow to import

        return capture_figure(self)

    def save(self, folder: Path | str) -> None:
        """Write the figure to capture.png, and the arrays to capture.npz."""
        names = ("rows", "symbols", "llrs", "densities", "response")
        arrays = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        Path(folder).mkdir(parents=True, exist_ok=True)
        with replacing(Path(folder) / "capture.npz") as path:
            np.savez(path, **arrays)
        with replacing(Path(folder) / "capture.png") as path:
            self.plot().savefig(path)
