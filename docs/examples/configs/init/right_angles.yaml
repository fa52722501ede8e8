file: parts.py
function: right_angles
