# reps layers of RY, RZ and a ring of CNOTs, then RY and RZ once more.
name: yz_circular
function: yz
