file: parts.py
function: ladder
