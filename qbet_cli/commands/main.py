"""The entry point: picks the command, and turns what a user can mend into a short message."""

import argparse
import errno
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from qbet_cli.commands import completion
from qbet_cli.commands.help import COMMANDS, help_for, overview
from qbet_cli.config.folders import USER_FOLDER_VARIABLE
from qbet_cli.errors import QbetError

_RESUME = "What was saved is kept: run the same command again to go on."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise QbetError(f"{message}. Settings are typed as name=value; see qbet --help.")


def _dispatch(arguments: list[str]) -> int:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="store_true")
    flags = parser.parse_intermixed_args(arguments)
    if flags.config_dir:
        if not Path(flags.config_dir).is_dir():
            raise QbetError(f"--config-dir {flags.config_dir} is not a folder. Check the path.")
        os.environ[USER_FOLDER_VARIABLE] = str(Path(flags.config_dir).resolve())  # Workers inherit it.
    if not flags.words:
        print(import_module("importlib.metadata").version("qbet") if flags.version else overview())
        return 0
    command, *overrides = flags.words
    if command not in COMMANDS:
        raise QbetError(f"There is no command {command}. Choose from: {', '.join(COMMANDS)}.")
    if flags.help or command == "completion":
        print(help_for(command) if flags.help else completion.script())
        return 0
    from qbet_cli.commands.request import Request

    request = Request.parse(overrides, flags.multirun)
    if flags.cfg:
        print(request.as_yaml())
        return 0
    return import_module(f"qbet_cli.commands.{command}").run(request)


def main(arguments: list[str] | None = None) -> int:
    # Idle OpenMP threads spin for milliseconds by default, which starves a second command on the same cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        return _dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        print(f"\nStopped. {_RESUME}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has gone.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except QbetError as error:
        message = str(error)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        message = f"The disk is full. Free some space. {_RESUME}" if full else f"{error}. {_RESUME}"
    except MemoryError:
        message = f"Out of memory. Lower batch_size, width or n_bits. {_RESUME}"
    print(f"error: {message}", file=sys.stderr)
    return 1
