"""The transformer that several architectures share: its settings, attention, block, trunk and probe."""
