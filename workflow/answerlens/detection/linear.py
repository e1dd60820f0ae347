"""A linear scorer, as it is fitted, stored and used."""

import json
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Linear:
    FILE: ClassVar[str] = "weights.json"

    weights: np.ndarray
    bias: float
    # The least and the most [2, k] that training saw of the last k features. Beyond them, weights
    # that cancel each other in training would let a value of another style decide the score.
    limits: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))

    @classmethod
    def logistic(cls, values: np.ndarray, wrong: np.ndarray, penalty: float) -> Linear:
        """A logistic regression, whose `penalty` is on the weights of standardized values."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler().fit(values := values.astype(float))
        fitted = LogisticRegression(alpha=penalty, solver="newton-cholesky")
        weights = fitted.fit(scaler.transform(values), wrong).coef_[0] / scaler.scale_
        return cls(weights, fitted.intercept_.item() - scaler.mean_ @ weights)

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        """For each row of `values` [n, features]."""
        last = slice(len(self.weights) - self.limits.shape[1], None)
        excess = (values[:, last] - values[:, last].clip(*self.limits)) @ self.weights[last]
        return np.einsum("nf,f->n", values, self.weights) + self.bias - excess  # no float64 copy

    @property
    def text(self) -> str:
        return json.dumps({name: np.asarray(part).tolist() for name, part in vars(self).items()})

    @classmethod
    def parse(cls, text: str) -> Linear:
        stored = json.loads(text)
        weights, limits = (np.array(stored[name], float) for name in ("weights", "limits"))
        return cls(weights, float(stored["bias"]), limits)
