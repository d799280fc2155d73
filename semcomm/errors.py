"""Faults in what the user supplied, as opposed to faults in the program."""


class UserError(ValueError):
    """The command line prints this as one line, without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


class TrainingFailed(UserError):
    def __init__(self, step: int) -> None:
        super().__init__(f"the loss was not finite at step {step}: try a lower train.learning_rate")
        self.step = step


def explain(error: Exception) -> str:
    """One line. The type is named only where the message wasn't written for users."""
    text = " ".join(str(error).split())
    return text if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {text}"
