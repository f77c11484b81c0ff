"""Captions and draft reports, and the check that a reading supports them."""
