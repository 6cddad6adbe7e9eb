"""MAP and marginal inference on ground networks."""
