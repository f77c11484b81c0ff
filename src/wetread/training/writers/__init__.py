"""Learning to write: a collection's style for the grounded writer, and the neural writers."""
