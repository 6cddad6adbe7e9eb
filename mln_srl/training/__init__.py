"""From an annotated corpus to a model."""
