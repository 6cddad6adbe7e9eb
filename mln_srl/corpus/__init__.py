"""Annotated corpora and their alignment with parses."""
