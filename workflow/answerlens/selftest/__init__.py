"""`answerlens selftest`: this machine's device against plain transformers."""
