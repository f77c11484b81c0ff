"""Threads, progress bars, memory and network addresses."""
