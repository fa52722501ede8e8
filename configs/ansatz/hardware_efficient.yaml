# reps layers of RY, RZ and CZ between neighbours, then RY and RZ once more.
name: hardware_efficient
function: hardware_efficient
