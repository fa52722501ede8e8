"""Typed settings, identities and limits. Nothing here is heavy, or about one architecture or task."""
