"""One reader for users' data files, whatever their format."""
