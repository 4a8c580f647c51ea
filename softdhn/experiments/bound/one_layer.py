"""The model that the bound is about, trained as its proof assumes: one sample at a time, on W₁."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import softmax

Update = Literal["gradient", "modified"]


class Samples(NamedTuple):
    """Labelled vertices as the one-layer model sees them."""

    rows: np.ndarray  # of K X
    labels: np.ndarray
    gaps: np.ndarray  # between neighbouring bins

    def start(self) -> np.ndarray:
        """Features × bins. Not zero, from where the modified update would never move."""
        shape = self.rows.shape[1], self.labels.shape[1]
        return np.random.RandomState(0).normal(0, 0.1, shape).astype(np.float32)

    def losses(self, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return self._w1(softmax(self.rows[chosen] @ theta, axis=-1), chosen)

    def trained(self, draws: np.ndarray, lr: float, update: Update) -> np.ndarray:
        """Models × features × bins. Each model takes a step per sample in its row of `draws`."""
        theta = np.stack([self.start()] * len(draws))
        for chosen in draws.T:
            rows = self.rows[chosen]
            shares = softmax((rows[:, None] @ theta)[:, 0], axis=1)
            step = lr * self.direction(shares, chosen, update)
            theta -= rows[:, :, None] * step[:, None].astype(np.float32)
        return theta

    def direction(self, shares: np.ndarray, chosen: np.ndarray, update: Update) -> np.ndarray:
        """The gradient of W₁ to the logits, or what equation 13 puts in its place."""
        if update == "modified":
            return -shares * self._w1(shares, chosen)[:, None]
        signs = np.sign((shares - self.labels[chosen]).cumsum(1)[:, :-1]) * self.gaps
        to_shares = np.pad(signs[:, ::-1].cumsum(1)[:, ::-1], [(0, 0), (0, 1)])
        return shares * (to_shares - (shares * to_shares).sum(1, keepdims=True))

    def _w1(self, shares: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return np.abs((shares - self.labels[chosen]).cumsum(-1)[..., :-1]) @ self.gaps
