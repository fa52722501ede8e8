"""Shell completion. The script holds every word, so that a Tab starts no Python."""

import re

from qbet_cli.commands.help import COMMANDS, GROUPS
from qbet_cli.config.folders import built_in_folder, options_of

_SCRIPT = r"""
if [ -n "${ZSH_VERSION-}" ]; then autoload -U +X compinit bashcompinit && compinit && bashcompinit; fi
_qbet() {
  local line="${COMP_LINE:0:$COMP_POINT}" words="@SETTINGS@"
  local word="${line##* }"
  [ "$COMP_CWORD" -eq 1 ] && words="@COMMANDS@"
  case "$word" in *=*) words="@CHOICES@" ;; esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  [ -n "${ZSH_VERSION-}" ] && return
  case "${COMPREPLY[0]-}" in *=) compopt -o nospace 2>/dev/null ;; esac
  # Bash ends a word at "=", and replaces only what follows it.
  case "$word" in *=*) COMPREPLY=("${COMPREPLY[@]#*=}") ;; esac
}
complete -o default -F _qbet qbet
"""


def script() -> str:
    files = [built_in_folder() / "config.yaml", *options_of("task").values()]
    keys = {key for path in files for key in re.findall(r"^(\w+):", path.read_text("utf-8-sig"), re.MULTILINE)}
    settings = sorted((keys | {*GROUPS, "manifest", "hydra/launcher"}) - {"defaults", "space", "screen_space", "grids"})
    choices = [f"{group}={name}" for group in GROUPS for name in options_of(group) if re.fullmatch(r"[\w.-]+", name)]
    choices += [f"hydra/launcher={name}" for name in ("joblib", "submitit_local", "submitit_slurm")]
    words = {
        "COMMANDS": list(COMMANDS),
        "SETTINGS": [f"{key}=" for key in settings] + ["--help", "-m"],
        "CHOICES": choices,
    }
    return re.sub(r"@([A-Z]+)@", lambda match: " ".join(words[match[1]]), _SCRIPT).strip()
