# N(0, 1).
name: normal
function: normal
options:
  std: 1.0
