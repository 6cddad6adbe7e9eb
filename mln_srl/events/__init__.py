"""Polarity, modality, implicit arguments and event records."""
