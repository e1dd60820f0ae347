"""Run by another stack's Python: the engine's states for several checkpoints, in one process.

python stack_states.py JOB.json, where the job has `texts` and `models`, each with its `source` and
`dtype`. It writes NAME.npz beside it for each model.
"""

import json
import sys
from pathlib import Path

import numpy as np

from answerlens.engine.generation import generate
from loaded import load, states

STEPS = 3

if __name__ == "__main__":
    path = Path(sys.argv[1])
    job = json.loads(path.read_text())
    for name, options in job["models"].items():
        model, texts = load(**options), job["texts"]
        assert (model.network.batching, model.network.has_modules) == ("shared", True)
        [batch] = generate(model.network, texts[:1], STEPS, keep=lambda *_: [STEPS - 1])
        np.savez(
            path.with_name(name),
            layers=states(model, texts),
            tokens=batch.tokens[0],
            generated=batch.states.output[0],
            provenance=json.dumps(model.provenance),
        )
