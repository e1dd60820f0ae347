"""How rows are divided among a model's jobs."""

import pandas as pd


def shard_of(table: pd.DataFrame, unit: str, shard: int, shards: int) -> pd.DataFrame:
    """A run of rows in which no `unit` is split. Neighbours share prefixes, and stay together."""
    codes, names = pd.factorize(table[unit])
    return table[codes * shards // len(names) == shard]
