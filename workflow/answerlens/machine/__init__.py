"""This machine's cards and memory, managed without torch."""
