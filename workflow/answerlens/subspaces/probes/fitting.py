"""Many probes on one layer's states at once, so that a step of all is two matrix products."""

import numpy as np
from scipy.optimize import minimize

PENALTY = 0.25  # times the width, on half the squared weights, beside the sum of the rows' losses
STILL = 1e-5  # a variance, as a share of that over all rows, below which a coordinate is constant


class Fits:
    """For `states` [n, d]. Column m of `trained` [n, fits] marks fit m's rows, and that of `truth`
    its labels. Both labels weigh the same, and no fit sees a row that it is not trained on."""

    def __init__(self, states: np.ndarray, trained: np.ndarray, truth: np.ndarray) -> None:
        # This first scaling only keeps float32 sums exact. Each fit then has its own.
        self.states = states.astype(np.float32)
        self.states -= self.states.mean(0)
        self.variance = np.square(self.states).mean(0).clip(1e-12)
        self.states /= np.sqrt(self.variance)
        true, false = trained & truth, trained & ~truth
        self.weights = ((true / true.sum(0) + false / false.sum(0)) / 2).astype(np.float32)
        self.signs, self.rows = np.where(truth, np.float32(1), np.float32(-1)), trained.sum(0)
        self.centres = self.states.T @ self.weights  # [d, fits]

    def mass_mean(self) -> np.ndarray:
        """Scores [n, fits] along the difference of the class means, from their midpoint."""
        directions = self.states.T @ (self.weights * self.signs) * self.variance[:, None]
        return self._along(directions)

    def logistic(self) -> np.ndarray:
        """Log-odds [n, fits], from a logistic regression on standardized states."""
        variances = np.square(self.states).T @ self.weights - np.square(self.centres)
        scales = np.where(variances > STILL, variances, np.inf) ** -0.5
        width, fits = scales.shape
        penalties = (PENALTY * width / self.rows).astype(np.float32)

        def unpacked(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The weights, and the scores that they and the biases give."""
            own = flat.astype(np.float32).reshape(-1, fits)
            return own[:-1], self._along(own[:-1] * scales) + own[-1]

        def loss_and_slopes(flat: np.ndarray) -> tuple[float, np.ndarray]:
            own, scores = unpacked(flat)
            margins = scores * self.signs
            small = np.exp(-abs(margins))
            losses = self.weights * (np.log1p(small) - np.minimum(margins, 0))
            errors = np.where(margins > 0, small, 1) / (1 + small) * -self.signs * self.weights
            totals = errors.sum(0)
            slopes = (self.states.T @ errors - self.centres * totals) * scales + penalties * own
            loss = losses.sum(dtype=float) + (penalties * own**2).sum(dtype=float) / 2
            return loss, np.vstack([slopes, totals], dtype=float).ravel()

        start, options = np.zeros((width + 1) * fits), {"ftol": 1e-5, "maxcor": 5}
        found = minimize(loss_and_slopes, start, jac=True, method="L-BFGS-B", options=options)
        return unpacked(found.x)[1]

    def _along(self, directions: np.ndarray) -> np.ndarray:
        return self.states @ directions - (self.centres * directions).sum(0)
