file: templates.py
function: controlled_ring
