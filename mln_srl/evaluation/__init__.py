"""Scores against an annotated corpus."""
