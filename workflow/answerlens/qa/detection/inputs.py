"""What the detector sees of a claim, from the arrays that were observed."""

import numpy as np

from answerlens.qa.measure.stored import VIEWS, Arrays, probed_layers

CURVE_PARTS = 8


def views(arrays: Arrays) -> list[np.ndarray]:
    """What each probe reads: a view at each depth, and what it gained between the first two."""
    return [
        states
        for name in VIEWS
        for own in [arrays[f"states/{name}"]]
        for states in (*own.swapaxes(0, 1), own[:, 1] - own[:, 0])
    ]


def plain_view(arrays: Arrays, name: str) -> np.ndarray:
    """A view at three quarters of the depth, where the recall study's probe reads too."""
    return arrays[f"states/{name}"][:, 2]


def _curves(arrays: Arrays) -> list[np.ndarray]:
    logs = [np.log(arrays[f"curves/{name}"].clip(1e-30)) for name in ("prob", "rank", "top_prob")]
    return [*logs, arrays["curves/entropy"]]


def lens_signals(arrays: Arrays) -> np.ndarray:
    """The logit lens's whole curves at the span, as means over a few runs of layers."""
    runs = (np.array_split(c, min(CURVE_PARTS, c.shape[1]), axis=1) for c in _curves(arrays))
    return np.column_stack([part.mean(1) for parts in runs for part in parts])


def signals(arrays: Arrays) -> np.ndarray:
    """Uncertainty is on a log scale, so that one odd token or a long answer cannot decide all.
    The lens at more layers would cost a sixth more time, and detects no better."""
    lens = [curve[:, probed_layers(curve.shape[1] - 1)] for curve in _curves(arrays)]
    return np.hstack([np.log1p(abs(arrays["uncertainty"])), arrays["wording"], *lens])


def features(arrays: Arrays) -> np.ndarray:
    """[claims, features], in the order that `fit_stacks` gives its weights."""
    return np.hstack([*views(arrays), signals(arrays)], dtype=np.float32)
