"""Intervals and the look of figures, which all studies share."""
