"""`answerlens selftest` passes a sound device, and fails one that computes wrongly."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from answerlens.cli import main
from answerlens.engine import kernels
from second_device import pretending


def run(capsys, *arguments):
    """Its lines' verdicts by precision and work, and its last words if it failed."""
    failure = None
    try:
        main(["selftest", *map(str, arguments)])
    except SystemExit as stop:
        failure = stop.code
    out = capsys.readouterr().out
    rows = re.findall(r"^(b?float\d+) +([a-z]+(?: lens)?) .* (ok|FAILED)$", out, re.M)
    return {(dtype, work): verdict for dtype, work, verdict in rows}, failure, out


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Each work runs once, and the tests' process keeps its allocator."""
    monkeypatch.setattr("answerlens.selftest.trials.WORTH_REPEATING", 0)
    monkeypatch.setattr("answerlens.selftest.command.claim_device", lambda wanted, _: wanted)


def test_it_passes_with_no_network_and_no_snakemake(tmp_path):
    code = (
        "import socket, sys; socket.socket.connect = sys.modules['snakemake'] = None\n"
        "from answerlens.cli import main; main(['selftest', '--dtype', 'float32'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout.count(" ok\n"), done.stderr) == (5, "")
    assert f"torch {torch.__version__}" in done.stdout


@pytest.mark.parametrize("family, dtype", [("opt", "float32"), ("gpt_neox", "float16")])
def test_a_users_model_passes(family, dtype, tiny_folder, capsys):
    options = ["--device", "cpu", "--dtype", dtype]
    verdicts, failure, out = run(capsys, "--model", tiny_folder(family), *options)
    assert (list(verdicts.values()), failure) == (["ok"] * 5, None), out


def test_it_passes_on_two_stand_in_cards(tiny_folder, capsys, monkeypatch):
    card = SimpleNamespace(name="Card", major=9, minor=0, total_memory=8e10)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda _: card)
    options = ["--device", "cuda", "--gpus", 2, "--dtype", "bfloat16"]
    with pretending("cuda", 2):
        verdicts, failure, out = run(capsys, "--model", tiny_folder("llama"), *options)
    assert (list(verdicts.values()), failure) == (["ok"] * 5, None), out
    assert out.count("Card (sm_90, 80 GB)") == 2


def test_a_kernel_that_is_wrong_only_in_half_precision_fails(tiny_folder, capsys, monkeypatch):
    """The proof at load computes in float32, and so cannot see it."""

    def faulty(*plan):
        mix = kernels.choose_kernel(*plan)
        return lambda *parts: mix(*parts) * (1.02 if plan[-1] == torch.float16 else 1)

    monkeypatch.setattr("answerlens.engine.attention.choose_kernel", faulty)
    options = ["--device", "cpu", "--dtype", "float16"]
    verdicts, failure, _ = run(capsys, "--model", tiny_folder("llama"), *options)
    assert {key for key, verdict in verdicts.items() if verdict == "FAILED"} == {
        ("float16", work) for work in ("states", "generation", "ablation")
    }
    assert "failed in float16." in failure


def test_a_devices_error_is_part_of_the_report(tiny_folder, capsys, monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA error:\nan illegal memory access")

    monkeypatch.setattr("answerlens.selftest.trials.last_token_states", fail)
    _, failure, out = run(capsys, "--model", tiny_folder("llama"), "--device", "cpu")
    assert out.count("FAILED. RuntimeError: CUDA error: an illegal memory access") == 3
    assert "failed in float32 and float16 and bfloat16" in failure
