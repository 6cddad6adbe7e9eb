"""A local page for editing rules and seeing what they do."""
