"""Reading tables and text, writing outputs safely, listing folders, and SQLite files."""
