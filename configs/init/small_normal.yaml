# N(0, 0.1^2): how the XOR study starts its circuits.
name: small_normal
function: normal
options:
  std: 0.1
