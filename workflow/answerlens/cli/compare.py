"""`answerlens compare`: two models in, their differences in words and as files out."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from answerlens.api.comparison.pairing import compare


def compare_lines(given: Namespace) -> Iterator[str]:
    found = compare(given.first, given.second, given.study)
    names = found.differences.loc[0, ["first_model", "second_model"]]
    # No run can be named `compare`.
    folder = given.out or Path("results/compare", "_vs_".join(names).replace(":", "_"))
    yield from found.lines()
    found.save(folder, given.format)
    yield f"The tables, the changed items and curves.{given.format} are in {folder}"
