name: v1
encoding: amplitude
query_key: z0
scores: gaussian
measurements: [probs, paulis]  # of the value: -m sweeps all, and the first is the default
