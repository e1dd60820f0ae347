"""A linear scorer, as it is fitted, stored and used."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Linear:
    FILE: ClassVar[str] = "weights.json"

    weights: np.ndarray
    bias: float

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
        return np.einsum("nf,f->n", values, self.weights) + self.bias  # with no float64 copy

    @property
    def text(self) -> str:
        return json.dumps({"bias": float(self.bias), "weights": self.weights.tolist()})

    @classmethod
    def parse(cls, text: str) -> Linear:
        stored = json.loads(text)
        return cls(np.array(stored["weights"], float), float(stored["bias"]))
