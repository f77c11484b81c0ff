"""The bundle, and reading with it: ONNX Runtime, deciding and writing. No torch."""
