"""Talking to a PACS: sending objects to it, and fetching studies from it."""
