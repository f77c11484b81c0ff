"""Radiology text: what captions and concept names say."""
