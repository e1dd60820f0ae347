"""The detector of wrong answers, its baselines, and its use on new questions."""
