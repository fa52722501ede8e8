"""The errors that a user can act on."""


class QbetError(ValueError):
    """A fault in the input or the set-up. The message names the cause and the fix."""


class DamagedError(QbetError):
    """A stored file that cannot be read back, and can be recomputed."""
