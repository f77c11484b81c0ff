"""Plumbing: tables in, whole outputs out, work spread over cores, and its progress."""
