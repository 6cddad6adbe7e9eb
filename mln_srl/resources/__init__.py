"""Paths of shipped files, language configuration and the model format."""
