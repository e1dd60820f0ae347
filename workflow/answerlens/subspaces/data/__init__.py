"""From raw files to text tables: questions, rewritten answers and texts."""
