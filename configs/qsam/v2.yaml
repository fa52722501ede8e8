name: v2
encoding: amplitude
query_key: z0
scores: dot
measurements: [probs, paulis]  # of the value: -m sweeps all, and the first is the default
