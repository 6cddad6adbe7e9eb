"""Phrase grammars, which extend the head of an argument to its span."""
