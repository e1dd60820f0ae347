"""The model's work: answers, and what its states say about them."""
