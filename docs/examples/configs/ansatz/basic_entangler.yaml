file: templates.py
function: basic_entangler
