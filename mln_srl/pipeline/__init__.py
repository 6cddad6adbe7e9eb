"""Configuration, the stage sequence and fingerprints."""
