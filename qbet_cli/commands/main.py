"""The entry point: picks the command, and turns what a user can mend into a short message."""

import argparse
import atexit
import errno
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

from qbet_cli.commands import completion
from qbet_cli.commands.help import COMMANDS, help_for, overview
from qbet_cli.config.folders import using_folder
from qbet_cli.errors import QbetError, QbetWarning

_RESUME = "What was saved is kept: run the same command again to go on."
_HYDRA_FLAGS = {"-cn": "experiment=NAME", "--config-name": "experiment=NAME"}
_HYDRA_FLAGS |= {"-cp": "--config-dir", "--config-path": "--config-dir"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise QbetError(f"{message}. Settings are typed as name=value; see qbet --help.")


def _parsed(arguments: list[str]) -> argparse.Namespace:
    for flag in (argument.partition("=")[0] for argument in arguments):
        if flag in _HYDRA_FLAGS:
            raise QbetError(f"qbet does not take Hydra's {flag}. Use {_HYDRA_FLAGS[flag]}.")
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="store_true")
    return parser.parse_intermixed_args(arguments)


def _dispatch(flags: argparse.Namespace) -> int:
    if not flags.words:
        print(import_module("importlib.metadata").version("qbet") if flags.version else overview())
        return 0
    command, *overrides = flags.words
    if command not in COMMANDS:
        raise QbetError(f"There is no command {command}. Choose from: {', '.join(COMMANDS)}.")
    if flags.help or command == "completion":
        print(help_for(command) if flags.help else completion.script())
        return 0
    from qbet_cli.study.request import Request

    request = Request.parse(overrides, flags.multirun)
    if flags.cfg:
        print(request.as_yaml())
        return 0
    return import_module(f"qbet_cli.commands.{command}").run(request)


@contextmanager
def _short_warnings() -> Iterator[None]:
    """Each of qbet's own warnings once, and without a line of source."""
    usual, said = warnings.showwarning, set()

    def show(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, QbetWarning):
            usual(message, category, *where, **more)
        elif str(message) not in said:
            said.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", QbetWarning)
        warnings.showwarning = show
        yield


def _explained(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full. Free some space. {_RESUME}"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return f"{error}. Change its permissions, or name a folder that you can write to, as with output_dir=."
    return f"{error}. {_RESUME}" if error.filename is None else f"{error}. Check that path."


def _spare_the_last_collection() -> None:
    if "triton" not in sys.modules:  # It would report what is not collected as leaked.
        gc.freeze()


def main(arguments: list[str] | None = None) -> int:
    # Idle OpenMP threads spin for milliseconds by default, which starves a second command on the same cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # PyTorch is half a million objects. Searching them for garbage takes 0.3 s while it loads, and 0.5 s at the end.
    gc.set_threshold(10_000)
    atexit.register(_spare_the_last_collection)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115  It is None if it was closed.
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    try:
        flags = _parsed(sys.argv[1:] if arguments is None else arguments)
        with using_folder(flags.config_dir), _short_warnings():
            return _dispatch(flags)
    except KeyboardInterrupt:
        print(f"\nStopped. {_RESUME}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has gone.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except QbetError as error:
        message = str(error)
    except OSError as error:
        message = _explained(error)
    except MemoryError:
        message = "Out of memory. Lower batch_size, width or n_bits."
    print(f"error: {message}", file=sys.stderr)
    return 1
