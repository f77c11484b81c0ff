"""Training a findings predictor that has an encoder of its own."""
