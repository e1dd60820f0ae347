"""Whether an answer is right, as people would judge it. docs/grading.md has the rules."""
