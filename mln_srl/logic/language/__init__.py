"""The syntax of Markov logic programs and evidence."""
