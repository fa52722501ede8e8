"""Train a study's whole space and keep its curves, or replay selectors on all the curves that are kept."""

import sys

from spaces import SPACES

if __name__ == "__main__":
    if len(sys.argv) == 1:
        from tables import tables

        print("\n".join(tables()))
    elif sys.argv[1] in SPACES and all(each.startswith("data=") for each in sys.argv[2:]):
        from collect import collect

        collect(sys.argv[1], sys.argv[2].removeprefix("data=") if sys.argv[2:] else None)
    else:
        sys.exit(f"usage: scripts/study [NAME [data=PATH]], where NAME is one of: {', '.join(SPACES)}")
