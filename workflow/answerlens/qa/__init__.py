"""The third study: a chat model's own answers to questions."""
