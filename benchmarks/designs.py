"""Ways in which a test set is drawn from a world. Each leaves the world's true figures as they are."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit
from worlds import CLASSES, SHARES, WITH_RARE

SHARED = 0.6
"""The share of the variance of each random draw that a person's rows have in common."""
SHARED_AT_A_SITE = 0.1
KEPT = 1 / 20


class Correlated:
    """Draws as NumPy's generator does, but with a part in common within each cluster (a Gaussian copula)."""

    def __init__(self, random, cluster, shared):
        self._random, self._cluster, self._shared = random, cluster, shared

    def normal(self, mean, spread, shape):
        own = self._random.normal(size=shape)
        common = self._random.normal(size=(self._cluster.max() + 1, *own.shape[1:]))[self._cluster]
        return mean + spread * (np.sqrt(self._shared) * common + np.sqrt(1 - self._shared) * own)

    def random(self, shape):
        return ndtr(self.normal(0, 1, shape))

    def standard_t(self, freedom, shape):
        return stdtrit(freedom, self.random(shape))


def people(size):
    return lambda random, rows: np.arange(rows) // size


def uneven(random, rows):
    """Most people have one or two rows, and a few have dozens."""
    return np.repeat(np.arange(rows), np.ceil(random.lognormal(0.5, 1.2, rows)).astype(int))[:rows]


def sites(random, rows):
    return random.choice(8, rows, p=random.dirichlet(np.full(8, 4)))


def unrelated(random, frame):
    return np.minimum(random.lognormal(-1, 0.6, len(frame)), 1)


def by_outcome(random, frame):
    """Every case, and one control in twenty."""
    if "d" in frame:
        return np.where(frame.y > 62, 1, KEPT)
    return np.where(frame.y.isin([1, *CLASSES[1:]]), 1, KEPT)


def by_decision(random, frame):
    """Everything that the model flags, and one in twenty of what it clears."""
    if "d" in frame:
        return np.where(frame.d > 60, 1, KEPT)
    return np.where(frame.p >= 0.5 if "p" in frame else frame[CLASSES].idxmax(axis=1) != CLASSES[0], 1, KEPT)


class Design(NamedTuple):
    clusters: object = None
    chance: object = None
    """Of each row's being sampled. Its weight is the inverse."""


DESIGNS = {
    "independent": Design(),
    "unrelated weights": Design(chance=unrelated),
    "2 rows a person": Design(people(2)),
    "5 rows a person": Design(people(5)),
    "20 rows a person": Design(people(20)),
    "uneven clusters": Design(uneven),
    "8 sites": Design(sites),
    "case-control": Design(chance=by_outcome),
    "thinned negatives": Design(chance=by_decision),
    "weights and clusters": Design(people(20), by_outcome),
}


def sample(random, world, design, rows):
    """The rows and the config's keys for them. `g` belongs to the person and `h` to the row; at sites, the reverse."""
    clusters, chance = DESIGNS[design]
    draw = WITH_RARE[world][0]
    size = round(rows / chance(random, draw(random, 2000)).mean()) if chance else rows
    cluster = clusters(random, size) if clusters else np.arange(size)
    shared = SHARED_AT_A_SITE if clusters is sites else SHARED
    frame = draw(Correlated(random, cluster, shared) if clusters else random, size)
    g, h = random.choice(list("abcdef"), size, p=SHARES), random.choice(list("mn"), size)
    g, h = (g, np.array(list("mn"))[cluster % 2]) if clusters is sites else (g[cluster], h)
    frame = frame.assign(g=g, h=h, unit=cluster)
    if chance:
        frame["w"] = 1 / chance(random, frame)
        frame = frame[random.random(size) < 1 / frame.w]
    return frame, {"cluster": "unit" if clusters else None, "weight": "w" if chance else None}
