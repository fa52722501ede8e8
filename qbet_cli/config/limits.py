"""Sizes past which input is refused before anything is allocated."""

from qbet_cli.errors import QbetError

MAX_QUBITS = 16
MAX_BITS = 10
MAX_WIDTH = 1024
MAX_DEPTH = 32
MAX_REPS = 64
MAX_SHOTS = 1_000_000
MAX_TRIALS = 20_000_000
MAX_TABLE_BITS = 2**31  # trials times 2^n_bits: what scoring one configuration holds in memory
MAX_SEEDS = 1000
MAX_THREADS = 512
MAX_BATCH = 16_384
MAX_SWEEP = 10_000  # combinations in one command
MAX_STRING_BITS = 65_536
MAX_SAMPLES = 10_000_000  # molecules drawn at once
MAX_SMILES_LENGTH = 1000  # characters
MAX_GRAPH_NODES = 128
MAX_DATA_BYTES = 2 * 1024**3  # a data file, an archive once unpacked, or a folder's images once resized


def check_trials(trials: int, n_bits: int) -> None:
    if trials > (most := MAX_TABLE_BITS >> n_bits):
        raise QbetError(f"trials={trials}: at n_bits={n_bits} the limit is {most:,}. Lower either.")


def check_seeds(first: int, count: int) -> None:
    if first + count > 2**32:
        raise QbetError(
            f"seed={first} seeds={count}: the last seed would be past the limit of {2**32 - 1}. Lower seed."
        )
