"""Signing in to IBM's service, and its errors as short messages that hold no credential."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.exceptions import IBMInputValueError, IBMNotAuthorizedError

from qbet_cli.errors import QbetError

INSTANCE_VARIABLE = "QISKIT_IBM_INSTANCE"
TRY_AGAIN = "Run the same command again: it first looks for any job that it sent."
_ACCOUNT = "Save an account with QiskitRuntimeService.save_account, or set QISKIT_IBM_TOKEN."
_PASSING = (408, 429)  # HTTP's "timed out" and "too many requests"
_LONGEST = 300  # characters of the service's own words


def sign_in(instance: str | None = None) -> Any:
    """To one instance, or else to the one that the user named, or else to the whole account.

    The text of an error is left out, since it may repeat the credentials.
    """
    try:  # "auto" keeps a saved account's instance. It only silences the library's advice to name one.
        return QiskitRuntimeService(instance=instance or os.environ.get(INSTANCE_VARIABLE) or "auto")
    except IBMInputValueError:
        raise QbetError(
            f"Your IBM account has no instance that fits. Check {INSTANCE_VARIABLE}, and a saved account's "
            "instance, region, plans and tags."
        ) from None
    except Exception as error:
        raise QbetError(
            f"Cannot sign in to IBM Quantum ({type(error).__name__}). {_ACCOUNT} Check the connection too."
        ) from None


def http_status(error: BaseException | None) -> int | None:
    """The library often raises a plainer error while it handles the one that has the status."""
    while error is not None:
        if hasattr(error, "status_code"):
            return error.status_code
        error = error.__context__
    return None


def without_credentials(text: str, token: str) -> str:
    """The service's words as one short sentence."""
    text = text.replace(token.strip(), "(hidden)")
    text = re.sub(r"\b(crn(:|%3A)|Bearer )\S+", "(hidden)", text)
    return " ".join(text.split())[:_LONGEST].rstrip(".") + "."


@contextmanager
def service_errors(token: str) -> Iterator[None]:
    """Advises another try only where one can help."""
    try:
        yield
    except IBMNotAuthorizedError:
        raise QbetError(f"IBM's service no longer accepts your credentials. {_ACCOUNT}") from None
    except QiskitError as error:
        said, status = without_credentials(error.message, token), http_status(error)
        if status and 400 <= status < 500 and status not in _PASSING:
            raise QbetError(
                f"IBM's service refused: {said} Check the instance's plan and limits on IBM Quantum Platform, "
                f"or change backend.device, shots or {INSTANCE_VARIABLE}."
            ) from None
        raise QbetError(f"IBM's service: {said} {TRY_AGAIN}") from None
