"""Self-contained HTML pages: an evaluation, scored systems, and a comparison of recipes."""
