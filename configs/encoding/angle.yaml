# RX of each feature on its own qubit.
name: angle
function: angle
