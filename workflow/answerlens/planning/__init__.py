"""What a run has to do, and the record of what made each of its results."""
