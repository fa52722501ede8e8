name: gan_v2
encoding: angle
query_key: anticommuting
scores: dot
measurements: [z]  # of the value: -m sweeps all, and the first is the default
