# @package _global_
# The same designs under other probes: every readout, both kinds of input, and three n_bits.
multirun: true
trials: 1000
screen_space:
  reps: [2]
  init: [xavier]
  n_bits: [4, 5, 6]
  probe:
    readout: [class, last, mean, flatten]
    input: [tokens, single]
