"""Decoders that try to keep the right token, and whether they repair wrong answers."""
