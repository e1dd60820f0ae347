"""HDF5 files that are damaged, of another version, or written to a disk that fills."""

import re
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

from answerlens.errors import InputError
from answerlens.io.measurements import Measurements, write_measurements
from answerlens.io.states import States, reading_states, writing_states
from answerlens.recall.data.pairs import KEY

ROWS = np.arange(20)
RESIDUAL = np.random.default_rng(0).normal(size=(40, 5, 16)).astype(np.float32)
ATTRIBUTES = {"model": "m", "precision": "float32"}


@pytest.fixture
def shards(tmp_path):
    paths = [tmp_path / "0.h5", tmp_path / "1.h5"]
    for path, rows in zip(paths, (ROWS, ROWS + 20), strict=True):
        with writing_states(path, (5, 16, 16), ATTRIBUTES) as append:
            append(States(RESIDUAL[rows], RESIDUAL[rows, -1], rows, 0 * rows))
    return paths


def read_all(shards):
    with reading_states(shards) as stored:
        states = stored.read(np.arange(40), np.zeros(40, int))
    return np.concatenate([states.residual, states.output[:, None]], axis=1)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_named(shards, share):
    whole = shards[0].read_bytes()
    shards[0].write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=r"0\.h5: the file is damaged or cut short.*delete it"):
        read_all(shards)


def test_damage_anywhere_is_named_or_changes_no_number(shards):
    whole, expected, named = shards[0].read_bytes(), read_all(shards), 0
    # HDF5 has no checksum for the heap that holds the attributes' texts.
    heap = range(whole.index(b"GCOL") - 8, whole.index(b"GCOL") + 4096)
    starts = [start for start in range(0, len(whole) - 8, 97) if start not in heap]
    for start in starts:
        flipped = bytes(byte ^ 0x55 for byte in whole[start : start + 8])
        shards[0].write_bytes(whole[:start] + flipped + whole[start + 8 :])
        try:
            np.testing.assert_array_equal(read_all(shards), expected)
        except InputError as error:
            assert str(error).startswith(f"{shards[0]}: the file is damaged")
            named += 1
    assert named > 0.8 * len(starts)


def test_damaged_measurements_are_named(tmp_path):
    path, values = tmp_path / "curves.h5", RESIDUAL[:20, 0]
    keys = pd.DataFrame(dict.fromkeys(KEY, ROWS))
    write_measurements(path, keys, {"a/b": values}, ATTRIBUTES)
    np.testing.assert_array_equal(Measurements.load(path).at("a/b", keys), values)
    path.write_bytes(path.read_bytes().replace(values[3, 3].tobytes(), bytes(4)))
    with pytest.raises(InputError, match=r"curves\.h5: the file is damaged"):
        Measurements.load(path)
    write_measurements(path, keys[:0], {"a/b": values[:0]}, ATTRIBUTES)
    assert Measurements.load(path).arrays["a/b"].shape == (0, 16)


@pytest.mark.parametrize(
    ("version", "said"), [(2, "is 2.*Upgrade"), (0, "wrote no file"), (None, "wrote no file")]
)
def test_another_format_version_is_refused(shards, version, said):
    with h5py.File(shards[1], "r+") as file:
        del file.attrs["format_version"]
        if version is not None:
            file.attrs["format_version"] = version
    with pytest.raises(InputError, match=rf"1\.h5: .*{said}"):
        read_all(shards)


def test_a_missing_dataset_is_named_and_a_caller_s_bug_is_not(shards):
    with pytest.raises(KeyError), reading_states(shards):
        {}["absent"]
    with h5py.File(shards[0], "r+") as file:
        del file["step"]
    with pytest.raises(InputError, match=r"0\.h5: the file is damaged.*step"):
        read_all(shards)


FILLING = """
import resource, sys
import numpy as np
from answerlens.planning.jobs import job
from answerlens.io.states import States, writing_states

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
residual, rows = np.ones((8, 65, 512), np.float32), np.arange(8)
with job("log"), writing_states("0.h5", (65, 512, 512), {"precision": "float32"}) as append:
    for batch in range(int(sys.argv[2])):
        append(States(residual, residual[:, 0], rows, rows))
"""


# With no room for the log either; on closing; and early in a job that would never end.
@pytest.mark.parametrize(("room", "batches"), [(10, 1), (10**6, 1), (5 * 10**6, 10**9)])
def test_a_disk_that_fills_gives_one_message(tmp_path, room, batches):
    command = [sys.executable, "-c", FILLING, str(room), str(batches)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert re.fullmatch(r"Error: 0\.h5: it could not be written.*run again.*\n", done.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["log"]
