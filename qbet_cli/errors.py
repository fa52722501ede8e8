"""The errors and warnings that a user can act on."""


class QbetError(ValueError):
    """A fault in the input or the set-up. The message names the cause and the fix."""


class DamagedError(QbetError):
    """A stored file that cannot be read back, and can be recomputed."""


class InvalidCombination(QbetError):
    """Values that are each fine but do not fit together. A sweep skips them."""


class MissingCodeError(QbetError):
    """A user's own code that is not at hand, or does not load."""


class QbetWarning(UserWarning):
    """Something that is probably a mistake, and lets the work go on."""


def cause_of(error: Exception) -> str:
    """One line for a failure that is recorded while the other work goes on."""
    text = str(error).strip().partition("\n")[0]
    return text if isinstance(error, QbetError | FloatingPointError) else f"{type(error).__name__}: {text}"
