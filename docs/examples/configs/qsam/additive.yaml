file: parts.py
function: Additive
options:
  hidden: 8
