"""Lens curves at the span, the figures and the claims."""
