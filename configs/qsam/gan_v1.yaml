name: gan_v1
encoding: angle
query_key: z
scores: dot
measurements: [z]  # of the value: -m sweeps all, and the first is the default
