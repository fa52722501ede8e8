"""Typed settings, the design space and the limits. Nothing here imports a heavy library."""
