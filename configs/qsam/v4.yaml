name: v4
encoding: amplitude
query_key: anticommuting
scores: dot
measurements: [probs, paulis]  # of the value: -m sweeps all, and the first is the default
