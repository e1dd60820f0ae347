"""Linear probes, which ask directly whether true and false lie apart."""
