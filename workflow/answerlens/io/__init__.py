"""Files that the workflow stores, and what it prints."""
