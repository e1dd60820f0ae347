"""From raw files to text tables: facts, queries, grades, pairs and popularity."""
