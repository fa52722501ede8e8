"""The variational network that several architectures share: a front, a circuit and a head."""
