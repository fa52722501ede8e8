file: parts.py
function: phases
options:
  scale: 0.5
