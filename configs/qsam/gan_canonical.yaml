name: gan_canonical
encoding: angle
query_key: z0
scores: gaussian
measurements: [z]  # of the value: -m sweeps all, and the first is the default
