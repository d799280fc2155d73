"""A discrete memoryless channel, from the user's transition matrix."""

from typing import Any

from semcomm.files import existing
from semcomm.parts import Part
from semcomm.samples.matrix import read_matrix


class MatrixChannel(Part):
    """Row i of the file is P(y | x = i). Constraints apply to that index, counted from 0."""

    def __init__(self, path: str | None) -> None:
        self.files = [existing(path, "channel.path")]
        self.transitions = read_matrix(self.files[0])
        inputs, outputs = self.transitions.shape
        self.description = f"Read {path}: {inputs} inputs (rows) by {outputs} outputs."

    def defaults(self, task: str) -> dict[str, Any]:
        return {"estimator": "exact"}

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {"nonnegative": True}
