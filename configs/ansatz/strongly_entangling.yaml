# reps layers of RZ, RY, RZ and a ring of CNOTs whose reach grows: PennyLane's StronglyEntanglingLayers.
name: strongly_entangling
function: strongly_entangling
