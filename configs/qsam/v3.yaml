name: v3
encoding: amplitude
query_key: paulis
scores: dot
measurements: [probs, paulis]  # of the value: -m sweeps all, and the first is the default
