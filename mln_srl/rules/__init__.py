"""The labeller's use of the engine: vocabulary, rule loading and lint."""
