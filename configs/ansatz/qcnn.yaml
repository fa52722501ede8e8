# Stages of reps convolutions and a pooling, with shared angles, that halve the wires down to wire 0.
name: qcnn
function: qcnn
