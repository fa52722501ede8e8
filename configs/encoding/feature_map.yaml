# Layers of RX, RY and CNOTs between all pairs.
name: feature_map
function: feature_map
