"""The learned layer: a frame for each predicate, and a probability for each role of each candidate."""

# The kinds of first layer, as a model names them.
LEARNERS = ("mln", "timbl")
