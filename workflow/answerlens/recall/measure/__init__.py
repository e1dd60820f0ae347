"""From queries to states, and from states to measurements."""
