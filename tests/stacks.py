"""The two environments that load quantized models, and tiny stand-ins for the first paper's."""

import json
import os
from pathlib import Path

import pytest

import project
import quantize
import tiny
from sentencepiece_tokenizer import save_sentencepiece_tokenizer

VARIABLES = {"today": "ANSWERLENS_QUANTIZED_PYTHON", "paper": "ANSWERLENS_PAPER_PYTHON"}
GROUP_SIZE = 32
WINDOW = 96  # longer than a query, and shorter than a passage


def python_of(stack):
    variable = VARIABLES[stack]
    if not os.environ.get(variable):
        pytest.skip(f"install that stack and set {variable}: see .ci/run")
    return Path(os.environ[variable]).absolute()  # resolved, it would leave its environment


def save_taught_llama(folder):
    """With a tokenizer like Llama 2's, which knows the sample's words."""
    lessons = project.lessons()

    def save_tokenizer(folder):
        save_sentencepiece_tokenizer(folder, [*tiny.sample_text(), *lessons])

    return tiny.teach(tiny.save_random_model(folder, "llama", save_tokenizer), lessons)


def save_checkpoint(llama, folder, method, write=quantize.quantize, act_order=False):
    """As in the paper, the GPTQ model is a Llama and the AWQ model a Mistral."""
    write(llama, folder, method, GROUP_SIZE, act_order=act_order)
    if method == "awq":
        config = json.loads((folder / "config.json").read_text())
        mistral = {"model_type": "mistral", "architectures": ["MistralForCausalLM"]}
        (folder / "config.json").write_text(
            json.dumps(config | mistral | {"sliding_window": WINDOW})
        )
    return folder
