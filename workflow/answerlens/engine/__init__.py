"""Runs models through their own forward pass, for states, generation and ablation."""

import os

# torch then asks Linux for huge pages, and a large new tensor faults in 512 times less often.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
