"""From texts to states, and from states to cosines."""
