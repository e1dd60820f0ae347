"""Two models on the same items: `answerlens compare`."""
