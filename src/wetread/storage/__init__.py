"""Files: tables in, whole outputs out, folders and databases."""
