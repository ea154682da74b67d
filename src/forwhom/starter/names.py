"""What a column's name suggests. It is a hint, which the values may overrule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_PATTERNS = {
    "prediction": r"y?(preds?|hat)|\w*predict(ed|ions?)|predict|predi[cçt](ho|ha|[ac]?[iã][oó]n?|o)|previs\w+"
    r"|pred(label|class|y|val|value)|predicted\w+|decision|guess|forecast(ed|s)?|fitted|estimated?|oof|scored|vorhersage",
    "probability": r"(y|pred)?(probs?|probas?|probab\w+)|phat|pr|p|softmax|sigmoid|posterior|confidence|conf",
    "logit": r"logits?|odds|logodds",
    "score": r"y?scores?|risk|propensity|likelihood",
    "truth": r"y?(true|test|actual|obs|real)|true(label|class|y)|(ground)?truth|actuals|observed|gold|gt"
    r"|targets?|outcome|y|measured",
    "label": r"labels?|class|reference|response|expected",
    "error": r"(in)?correct(ly|ness)?|wrong|errors?|err|resid(uals?)?|diff(erence)?|loss|match|misclassified|ae|ape|se",
    "spread": r"lower|upper|lwr|upr|std|stdev|sd|variance|uncertainty|entropy|threshold|cutoff|interval",
    "person": r"race|ethnic(ity)?|sex|gender|(fe)?male|age|minority|religion|disability|group|nationality",
    "time": r"date|datetime|time|timestamp|ds|day|week|month|quarter|year",
    "filler": r"is|of|the|values?|val|raw|final|model|ground|name|id|idx|index|pos|positive|function|numeric",
}
_HINTS = {hint: re.compile(pattern) for hint, pattern in _PATTERNS.items()}
_ROLES = {"prediction", "probability", "logit", "score", "truth", "label", "filler"}
_SHORTEST_STEM = 4


@dataclass(frozen=True)
class Name:
    words: frozenset[str]
    hints: frozenset[str]
    subject: frozenset[str]
    """The words that say what it is of: `churn` in `churn_prob`."""

    @staticmethod
    def of(header: str) -> "Name":
        """`y_pred`, `yPred` and `Y pred` all hold `y` and `pred`."""
        words = {
            word: {hint for hint, pattern in _HINTS.items() if pattern.fullmatch(word)}
            for word in map(str.casefold, _WORD.findall(header))
        }
        subject = frozenset(word for word, hints in words.items() if not hints & _ROLES)
        # `test_prep` and `pos_y` are no outcomes.
        hints = (own for word, own in words.items() if not (subject and word in ("test", "y", "real")))
        return Name(frozenset(words), frozenset().union(*hints), subject)

    def says(self, *hints: str) -> bool:
        return not self.hints.isdisjoint(hints)

    def is_subject_of(self, output: "Name") -> bool:
        """As `churned` is of `churn_prob`. `age_band` is not of `age_pred`, nor `score` of `v_score`."""
        is_output = not (output.hints - self.hints).isdisjoint(
            {"prediction", "probability", "logit", "score"}
        )
        own = self.subject or self.words - {"label", "class"}
        return (
            is_output
            and bool(own)
            and all(any(_share_stem(word, one) for one in output.words) for word in own)
        )


def shared_start(sequences: Sequence[Sequence[str]]) -> int:
    """How many leading items they all have in common."""
    places = enumerate(zip(*sequences, strict=False))
    return next((place for place, items in places if len(set(items)) > 1), min(map(len, sequences)))


def _share_stem(one: str, other: str) -> bool:
    return one == other or shared_start([one, other]) >= max(_SHORTEST_STEM, len(one) - 3, len(other) - 3)
