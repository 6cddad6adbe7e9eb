"""Infrastructure with no domain knowledge: arrays, JIT compilation, files, process pool and progress."""
