"""Faults in what the user supplied, as opposed to faults in the program."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


class UserError(ValueError):
    """Input that can't be used. The command line prints it as one line, without a traceback.

    Examples:
        >>> import semcomm
        >>> try:
        ...     semcomm.channel_capacity("awgn", unit="bytes")
        ... except semcomm.UserError as error:
        ...     print(str(error).partition(";")[0])
        unit is 'bytes'
    """


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_extra(extra: str, module: str, asked: str) -> None:
    require(
        find_spec(module),
        f"{asked} needs the [{extra}] extra: in semcomm's folder, run pip install '.[{extra}]'",
    )


class TrainingFailed(UserError):
    def __init__(self, step: int) -> None:
        super().__init__(f"the loss was not finite at step {step}: try a lower train.learning_rate")
        self.step = step


def explain(error: Exception) -> str:
    """One line. The type is named only where the message wasn't written for users."""
    text = " ".join(str(error).split())
    return text if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {text}"


@contextmanager
def exit_as_failure() -> Iterator[None]:
    """A user's code that calls sys.exit has failed, whatever its exit code."""
    try:
        yield
    except SystemExit as stop:
        line = traceback.extract_tb(stop.__traceback__)[-1]
        if Path(line.filename).match("submitit/core/*"):  # how it ends a job that it has requeued
            raise
        raise UserError(
            f"{line.filename} called sys.exit({stop.code!r}) at line {line.lineno}"
        ) from None
