"""Parsed sentences to the facts that rules see. `rules/vocabulary.mln` documents each of them."""
