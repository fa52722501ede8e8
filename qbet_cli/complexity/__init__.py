"""LZ76 complexity of truth tables, and the scores built on it."""
