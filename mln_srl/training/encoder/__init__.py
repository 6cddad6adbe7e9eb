"""Training of the neural encoder. `network`, `losses`, `trainer`, `prediction` and `export` need torch."""
