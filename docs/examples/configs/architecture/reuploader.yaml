file: reuploader.py
function: reuploader
options:
  layers: 2
  qubits: 2
