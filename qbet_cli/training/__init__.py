"""Choosing what to train, running epochs, and using what was trained."""
