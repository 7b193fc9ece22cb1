"""Reading tables, and reading and writing files."""
