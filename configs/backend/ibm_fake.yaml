# A snapshot of an IBM device, simulated with its noise model.
name: ibm_fake
device: fake_fez
optimization_level: 3
