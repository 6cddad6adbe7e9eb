"""Text to parsed sentences: the parser protocol, normalization, lemmas and repairs."""
