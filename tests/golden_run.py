"""What `golden/` keeps of one small seeded run. To renew it: python tests/golden_run.py

Do that only when a rule's numbers are meant to change, and read the difference. If `golden/model`
is deleted first, the model is taught anew too.
"""

import json
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np

import project
from answerlens.io.shipped import SAMPLE_QUESTIONS

GOLDEN = Path(__file__).with_name("golden")
MODEL, TABLES, MEASUREMENTS = GOLDEN / "model", GOLDEN / "tables", GOLDEN / "measurements.npz"


def tables_in(run):
    """Paths inside the run: the tables of all models and of figures, and the graded answers."""
    patterns = ("*/tables/*.tsv", "*/figures/*/*.tsv", "recall/*/answers.tsv", "recall/*/pairs.tsv")
    return sorted(str(path.relative_to(run)) for each in patterns for path in run.glob(each))


def measurements_in(run):
    """Every array in the HDF5 files other than states, as `file:dataset`."""
    arrays = {}
    for path in sorted(set(run.rglob("*.h5")) - set(run.rglob("states/*"))):
        with h5py.File(path) as file:
            file.visit((names := []).append)
            for name in names:
                if isinstance(file[name], h5py.Dataset):
                    arrays[f"{path.relative_to(run)}:{name}"] = file[name][:]
    return arrays


def teach_model():
    """Were each full stop its text's end, every answer's last state would be nearly the same."""
    import tiny

    passages = [json.loads(line)["passage"] for line in SAMPLE_QUESTIONS.read_text().splitlines()]
    answers = [question["answers"] for passage in passages for question in passage["questions"]]
    prose = [" ".join(answer["text"] for answer in own[:3]) for own in answers]
    tiny.teach(tiny.save_random_model(MODEL, "llama"), project.lessons() + prose)


def keep(run):
    shutil.rmtree(TABLES, ignore_errors=True)
    for name in tables_in(run):
        (TABLES / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(run / name, TABLES / name)
    np.savez_compressed(MEASUREMENTS, **measurements_in(run))


if __name__ == "__main__":
    if not MODEL.exists():
        teach_model()
    with tempfile.TemporaryDirectory() as folder:
        made = project.Project(Path(folder), project.both_studies(MODEL))
        made.run()
        keep(made.results)
