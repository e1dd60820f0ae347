"""From files of questions to prompts, and from answers to their spans and grades."""
