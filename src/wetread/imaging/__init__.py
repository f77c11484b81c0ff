"""Decoding image files into display pixels, and grouping them into studies."""
