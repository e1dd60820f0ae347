"""The configuration's keys, and the files that they name."""
