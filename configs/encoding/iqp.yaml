# H, RZ(x_i) on each qubit and ZZ(x_i x_j) on all pairs; further such layers for further features.
name: iqp
function: iqp
