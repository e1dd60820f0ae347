"""The stored detector: its trees against LightGBM, and its files when they are damaged."""

import re
import subprocess
import sys

import numpy as np
import pytest

from answerlens.detection.detector import Calibration, Detector, save_detector
from answerlens.detection.trees import Trees, grow_trees
from answerlens.errors import InputError


def grown(rows):
    rng = np.random.default_rng(0)
    values, new = rng.normal(size=(2, rows, 6)).astype(np.float32).round(1)
    wrong = values[:, 0] + values[:, 1] * values[:, 2] > 0
    values[::5, 1] = new[::3, 1] = new[::4, 0] = np.nan
    return grow_trees(values, wrong, seed=0), new


@pytest.mark.parametrize("rows", [12, 400])  # too few to split, and enough
def test_trees_score_as_lightgbm_does(rows):
    booster, new = grown(rows)
    ours = Trees(booster.model_to_string()).log_odds(new)
    np.testing.assert_allclose(ours, booster.predict(new, raw_score=True))


@pytest.fixture
def stored(tmp_path):
    trees = Trees(grown(400)[0].model_to_string())
    save_detector(Detector(trees, Calibration(1, 0), "m", ["logit"], "Paris is", [1.0]), tmp_path)
    return tmp_path


def test_detecting_never_loads_lightgbm_beside_torch(stored):
    code = (
        "import sys, pathlib, numpy, answerlens.framework.live, answerlens.api.runs\n"
        "from answerlens.detection.detector import Detector\n"
        "Detector.load(pathlib.Path(sys.argv[1])).probability(numpy.zeros((1, 6)))\n"
        "assert 'torch' in sys.modules and 'lightgbm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, stored], check=True)


@pytest.mark.parametrize("name", ["trees.txt", "about.json"])
def test_a_damaged_detector_is_named_with_the_way_on(name, stored):
    whole = (stored / name).read_bytes()
    damages = [b"", b"[]", b"{}", whole[: len(whole) // 2], whole[::-1], b"\xff" + whole]
    if name == "trees.txt":
        damages.append(whole[:2000] + whole[9000:])
        damages.append(re.sub(rb"left_child=\S+", b"left_child=0", whole))  # a walk with no end
    for damaged in damages:
        (stored / name).write_bytes(damaged)
        with pytest.raises(InputError, match=f"{name}: .*damaged.*run the workflow again"):
            Detector.load(stored)
