# A variant from built-in pieces.
encoding: amplitude
query_key: z
scores: gaussian
measurements: [probs, paulis]
