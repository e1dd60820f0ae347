"""The numbers of one small seeded run stay as `golden/` has them. `golden_run.py` renews it.

Rounding can flip a rank or a detector's vote, and so move a table far. So the measurements are held
to the kept ones within rounding, and the tables are then made from the kept measurements.
"""

import h5py
import numpy as np
import pandas as pd
import pytest

from answerlens.io.tables import read_table
from golden_run import MEASUREMENTS, TABLES, measurements_in, tables_in

KEPT = dict(np.load(MEASUREMENTS))
# Each is about ten times the most that was seen with another CPU's kernels and every weight off by
# one part in a million. Training a lens magnifies that, and some CPUs train it in bfloat16.
TOLERANCES = {
    "tuned/rank": {"rtol": 0.5, "atol": 10},
    "tuned/": {"rtol": 0.05, "atol": 0.05},
    "rank": {"atol": 1},
    ":state": {"rtol": 2e-3, "atol": 1e-4},  # float16
    "probes.h5": {"atol": 0.1},  # log-odds from a search that stops early, and accuracies
    ":cosine": {"atol": 2e-5},
    "": {"atol": 2e-4},
}
TABLE_RULES = (
    *("select_questions", "count_selection", "describe_data", "test_hypothesis", "analyse_layers"),
    *("compare_controls", "build_queries", "grade_answers", "pair_queries", "summarize_curves"),
    *("summarize_modules", "summarize_ablation", "contrast_tokens", "sort_errors"),
    *("detect_in_known", "detect_in_direct", "detect_in_all", "join_detectors", "join_models"),
    *("compare_models", "compare_probes"),
)


def test_the_measurements_are_the_kept_ones(finished):
    made = measurements_in(finished.results)
    assert made.keys() == KEPT.keys()
    for name, kept in KEPT.items():
        tolerance = next(limits for part, limits in TOLERANCES.items() if part in name)
        np.testing.assert_allclose(made[name], kept, **tolerance, err_msg=name, strict=True)


@pytest.fixture(scope="module")
def remade(finished, tmp_path_factory):
    """The finished run, with its tables made from the kept measurements."""
    run = finished.copy(tmp_path_factory.mktemp("golden") / "run")
    for name, kept in KEPT.items():
        path, dataset = name.split(":")
        with h5py.File(run.results / path, "r+") as file:
            file[dataset][:] = kept
    run.run(*tables_in(run.results), "--allowed-rules", *TABLE_RULES)
    return run


def test_no_table_is_left_out(finished):
    assert tables_in(finished.results) == tables_in(TABLES)


@pytest.mark.parametrize("name", tables_in(TABLES))
def test_a_table_is_the_kept_one(remade, name):
    rtol = 0.02 if "lens_kl" in name else 1e-5
    pd.testing.assert_frame_equal(
        remade.table(name), read_table(TABLES / name), check_dtype=False, rtol=rtol, atol=2e-5
    )
