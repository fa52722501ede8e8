# U(0, 2 pi): the usual protocol for expressibility and entanglement.
name: uniform
function: uniform
