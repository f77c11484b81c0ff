"""Plumbing for files: tables in, whole outputs out, and work spread over cores."""
