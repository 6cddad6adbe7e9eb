"""Corrections and meta-rules."""
