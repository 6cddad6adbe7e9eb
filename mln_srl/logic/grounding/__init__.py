"""Grounding of programs over batches of integer-coded facts."""
