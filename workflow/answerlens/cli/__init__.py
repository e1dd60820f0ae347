"""The `answerlens` command."""

from answerlens.cli.commands import main

__all__ = ["main"]
