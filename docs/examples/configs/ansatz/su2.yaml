file: templates.py
function: su2
options:
  entanglement: circular
