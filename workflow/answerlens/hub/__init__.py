"""Models and trained lenses as local folders, fetched from the Hugging Face hub if need be."""
