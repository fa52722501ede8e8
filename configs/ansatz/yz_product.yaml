# yz_circular without its CNOTs.
name: yz_product
function: yz
options:
  entangle: false
