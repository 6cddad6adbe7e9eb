"""Labelling at scale: documents are split into batches, which any number of workers label and render."""
