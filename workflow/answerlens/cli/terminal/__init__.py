"""What `answerlens run` and `demo` show in place of Snakemake's own messages."""
