"""Compiled CPU kernels. Each sits behind an operation that also has a plain PyTorch form."""
