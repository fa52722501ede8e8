"""Sizes past which input is refused before anything is allocated."""

MAX_QUBITS = 16
MAX_BITS = 10
MAX_WIDTH = 1024
MAX_DEPTH = 32
MAX_REPS = 64
MAX_SHOTS = 1_000_000
MAX_TRIALS = 100_000_000
MAX_SEEDS = 1000
MAX_BATCH = 16_384
MAX_SWEEP = 10_000  # combinations in one command
MAX_STRING_BITS = 65_536
MAX_SAMPLES = 10_000_000  # molecules drawn at once
MAX_SMILES_LENGTH = 1000  # characters
MAX_GRAPH_NODES = 128
MAX_DATA_BYTES = 2 * 1024**3  # a data file, an archive once unpacked, or a folder's images once resized
