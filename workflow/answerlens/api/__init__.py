"""The Python functions. docs/python.md has examples."""
