"""One prompt, layer by layer: `answerlens.inspect`. docs/inspect.md has examples."""
