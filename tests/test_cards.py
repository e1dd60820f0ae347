"""Choosing and sharing one machine's GPUs. Stand-ins answer for nvidia-smi and for torch.cuda."""

import os
import re
import sys
from subprocess import PIPE, STDOUT, Popen

import pytest
import torch

from answerlens.config.settings import LensTraining
from answerlens.engine.devices import choose_device
from answerlens.errors import InputError
from answerlens.machine.cards import POOL_VARIABLE, offer_cards, visible_cards
from answerlens.planning import sizing
from answerlens.planning.preflight import Preflight
from answerlens.studies import load_settings
from project import Project

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


@pytest.fixture
def two_cards(tmp_path_factory, monkeypatch):
    program = tmp_path_factory.mktemp("bin") / "nvidia-smi"
    program.write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def pretend(monkeypatch, card=None, built=CUDA_13, mps=False):
    answers = {
        "is_available": bool(card),
        "device_count": 1,
        "get_arch_list": built,
        "get_device_capability": card,
        "get_device_name": "Card",
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)


def problems(folder, **model):
    models = {"m": {"source": str(folder), **model}}
    settings = load_settings({"run": "a", "models": models, "recall": {"data": "sample"}})
    return Preflight(settings, None, False, False).problems


@pytest.mark.parametrize(
    ("chosen", "cards"),
    [("1", ["1"]), ("GPU-b, 0", ["GPU-b", "0"]), ("0,-1,1", ["0"]), ("2", []), ("", [])],
)
def test_only_the_cards_that_the_user_shows_are_used(two_cards, monkeypatch, chosen, cards):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert visible_cards() == cards


def test_jobs_that_run_together_have_cards_of_their_own(tmp_path, monkeypatch):
    """A workflow's tiny jobs may end before they meet, so these keep their cards until told."""
    monkeypatch.setenv(POOL_VARIABLE, "")
    offer_cards(["GPU-a", "GPU-b"], tmp_path / "cards")
    script = (
        "import os, sys; from answerlens.machine.cards import take_cards; take_cards(1);"
        "print(os.environ['CUDA_VISIBLE_DEVICES'], flush=True); sys.stdin.read()"
    )

    def job():
        return Popen(
            [sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True
        )

    with job() as first:
        assert first.stdout.readline() == "GPU-a\n"
        with job() as second:
            assert second.stdout.readline() == "GPU-b\n"
            assert "other jobs left 0" in job().communicate()[0]
            first.communicate()
            assert job().communicate()[0] == "GPU-a\n"


def test_each_job_takes_as_many_cards_as_its_model_needs(two_cards, tmp_path, tiny_folder):
    source = str(tiny_folder("llama"))
    models = {"one": {"source": source}, "wide": {"source": source, "gpus": 2}}
    study = {"data": "sample", "limit": 2, "shards": 2}
    project = Project(tmp_path, {"device": "auto", "models": models, "subspaces": study})
    shards = [("one", 0), ("one", 1), ("wide", 0)]
    project.run(*(f"subspaces/{model}/states/{shard}.h5" for model, shard in shards), cores=4)
    logs = "".join(path.read_text() for path in (project.results / "logs").rglob("*.log"))
    taken = re.findall("Took the cards: (.*)", logs)
    assert sorted(cards.count("GPU-") for cards in taken) == [1, 1, 2]


def test_a_model_cannot_have_more_cards_than_there_are(two_cards, tiny_folder, monkeypatch):
    pretend(monkeypatch, (9, 0))
    assert not problems(tiny_folder("llama"), gpus=2)
    [problem] = problems(tiny_folder("llama"), gpus=3)
    assert "models.m.gpus is 3, and this machine shows 2" in problem


def test_mps_is_chosen_only_where_there_is_no_cuda(monkeypatch):
    pretend(monkeypatch, (9, 0), mps=True)
    assert choose_device("auto") == "cuda"
    pretend(monkeypatch, mps=True)
    assert [choose_device(wanted) for wanted in ("auto", "mps", "cpu")] == ["mps", "mps", "cpu"]
    pretend(monkeypatch)
    assert choose_device("auto") == "cpu"
    with pytest.raises(InputError, match="no MPS device"):
        choose_device("mps")


@pytest.mark.parametrize("card", [(7, 5), (8, 9), (9, 0), (10, 3), (13, 0)])
def test_a_card_runs_code_of_its_generation_or_compiles_some(monkeypatch, card):
    pretend(monkeypatch, card)
    assert choose_device("auto") == "cuda"


@pytest.mark.parametrize(
    ("card", "built"), [((6, 0), CUDA_13), ((7, 0), CUDA_13), ((12, 0), CUDA_12)]
)
def test_a_card_with_no_code_is_refused_before_any_job(
    two_cards, tiny_folder, monkeypatch, card, built
):
    pretend(monkeypatch, card, built)
    [problem] = problems(tiny_folder("llama"))
    advice = re.search(r"pip install torch==[\d.]+\+cu(\d\d)(\d) .*/whl/cu\1\2`", problem)
    code_in_advised_build = torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{advice[1]}.{advice[2]}"]
    assert 10 * card[0] + card[1] in code_in_advised_build["x86_64"]


def test_memory_follows_the_precision_and_lens_training():
    def megabytes(device, dtype, **more):
        return sizing.memory_mb(sizing.SEVEN_B, device, dtype, **more)

    # Llama 2 7B has 6.74 billion parameters, and a quarter is added for safety.
    saved = megabytes("cuda", "float32") - megabytes("cuda", "bfloat16")
    assert saved == pytest.approx(1.25 * 2 * 6740, rel=0.02)
    assert megabytes("cpu", None) == megabytes("cuda", "float32")
    assert megabytes("cuda", None) == megabytes("cpu", "float16")
    lens = 32 * 4096**2 * 4 / 1e6
    assert megabytes("cpu", None, training=LensTraining()) > megabytes("cpu", None) + lens
