"""What the detector sees of a claim, from the arrays that were observed."""

import numpy as np

from answerlens.qa.measure.stored import Arrays

VIEWS = (
    "question",
    "before_span",
    "span",
    "span_end",
    "new_words",
    "before_new_words",
    "text",
    "end",
)


def views(arrays: Arrays) -> list[np.ndarray]:
    return [arrays[f"states/{name}"][:, 2] for name in VIEWS]


def plain_view(arrays: Arrays, name: str) -> np.ndarray:
    return arrays[f"states/{name}"][:, 2]


def lens_signals(arrays: Arrays) -> np.ndarray:
    """The logit lens's curves at the span, as means over eighths of the layers."""
    curves = [np.log(arrays[f"curves/{name}"].clip(1e-30)) for name in ("prob", "rank", "top_prob")]
    parts = min(8, curves[0].shape[1])
    return np.column_stack(
        [
            part.mean(1)
            for curve in [*curves, arrays["curves/entropy"]]
            for part in np.array_split(curve, parts, axis=1)
        ]
    )


def signals(arrays: Arrays) -> np.ndarray:
    return np.hstack([arrays["uncertainty"], arrays["wording"], lens_signals(arrays)])


def features(arrays: Arrays) -> np.ndarray:
    """[claims, features], in the order that `fit_stacks` gives its weights."""
    return np.hstack([*views(arrays), signals(arrays)], dtype=np.float32)
