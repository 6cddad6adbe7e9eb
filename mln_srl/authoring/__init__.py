"""The rule author's tools: why a role was given, what a rule does, and which rules and weights would help."""
