name: gan_v3
encoding: angle
query_key: z0
scores: dot
measurements: [z]  # of the value: -m sweeps all, and the first is the default
