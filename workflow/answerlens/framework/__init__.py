"""What every study builds on: its declaration, its survey of the data, and the tests of claims."""
