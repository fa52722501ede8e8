# Layers of RX, RY and CNOTs between neighbours.
name: feature_map_chain
function: feature_map
options:
  chain: true
