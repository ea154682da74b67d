"""Everything that the metrics need to know about one set of rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from forwhom.tallies.mass import Floats, Mass
from forwhom.tallies.moments import Moments
from forwhom.tallies.scores import NO_SCORES, Scores

NO_CONFUSION = Mass.of(np.empty((0, 0)))


@dataclass(frozen=True)
class Tally:
    """A task fills the parts that it has, and leaves the others empty."""

    outcomes: Mass
    """One entry per true class; a single entry where there are no classes."""
    confusion: Mass = NO_CONFUSION
    """True class by decided class. The positive class is the last."""
    scores: Scores = NO_SCORES
    means: Mapping[str, Moments] = field(default_factory=dict)
    classes: tuple["Tally", ...] = ()
    """With several classes, each against the rest. `scores` is then the likeliest class's, by whether it was right."""
    covariation: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """How the errors of the classes' ranking metrics go together."""

    @property
    def size(self) -> int:
        return round(float(self.outcomes.cases.sum()))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.outcomes + other.outcomes,
            self.confusion + other.confusion,
            self.scores + other.scores,
            {name: moments + other.means[name] for name, moments in self.means.items()},
            tuple(own + theirs for own, theirs in zip(self.classes, other.classes, strict=True)),
            self.covariation + other.covariation,
        )
