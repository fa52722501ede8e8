"""Stored results to statistics, figures and pages. Nothing here runs a model."""
