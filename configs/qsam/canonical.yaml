name: canonical
encoding: feature_map
query_key: z0
scores: gaussian
measurements: [paulis]  # of the value: -m sweeps all, and the first is the default
