"""The parts that score concepts and findings."""
