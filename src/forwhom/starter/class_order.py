"""Which class each of an output's numbers is for."""

import re

import numpy as np

from forwhom.starter.names import shared_start
from forwhom.starter.outputs import PerClass
from forwhom.starter.profile import YES, Profile
from forwhom.starter.relations import agreement, in_codes_of
from forwhom.tallies.mass import Integers
from forwhom.text import folded_value


def class_order(label: Profile, output: PerClass) -> list[str] | None:
    """As the label spells them. None if neither the headers nor the values tell."""
    count = output.probabilities.shape[1]
    if not 1 <= label.class_count <= count:
        return None
    if len(output.columns) > 1 and (order := by_headers(label, output.columns)):
        return order
    for decision in output.decisions:
        if (
            decision is not label
            and in_codes_of(label, decision) is not None
            and (order := _by_means(decision, output))
        ):
            return order
    for first in (0, 1):
        order = [str(number) for number in range(first, first + count)]
        if label.levels.keys() <= set(order) and _is_borne_out(label, output, order):
            return order
    return _by_means(label, output)


def likeliest_codes(order: list[str], label: Profile, output: PerClass) -> Integers:
    """The likeliest class, coded as the label is."""
    codes = np.array([label.classes.get(folded_value(name), len(label.levels)) for name in order])
    return np.where(output.likeliest < 0, -1, codes[output.likeliest])


def _is_borne_out(label: Profile, output: PerClass, order: list[str]) -> bool:
    by_means = _by_means(label, output)
    if by_means and list(map(folded_value, by_means)) != order:
        return False
    is_complete = label.class_count == len(order)
    return is_complete or agreement(label.codes, likeliest_codes(order, label, output)).is_clear


def by_headers(label: Profile, columns: list[Profile]) -> list[str] | None:
    """`prob_cat`, `.pred_cat`, `cat_score` and `P(cat)` are all for `cat`."""
    parts = [re.findall(r"-?\d+(?:\.0)?|[^\W\d_]+", one.header.casefold()) for one in columns]
    start, end = shared_start(parts), shared_start([part[::-1] for part in parts])
    spelling = {_letters(level): spelt for level, spelt in label.levels.items()}
    if label.are_plain_answers:
        answers = {label.classes[level]: spelt for level, spelt in label.levels.items()}
        spelling |= {word: answers.get(0, "0") for word in ("0", "false", "no", "neg", "negative")}
        spelling |= {word: answers.get(1, "1") for word in (*YES, "pos", "positive")}
    texts = [["".join(part[start : len(part) - end]) for part in parts]]
    # The classes may share words with each other, or be joined to the prefix as in `pCat`.
    whole = ["".join(part) for part in parts]
    texts += [[text[cut:] for text in whole] for cut in range(shared_start(whole) + 1)]
    for names in texts:
        order = [spelling.get(_letters(name), name) for name in names]
        has_all = {label.classes.get(folded_value(name)) for name in order} >= set(label.classes.values())
        if has_all and len(set(order)) == len(order) and all(order):
            return order
    return None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", folded_value(text)) or text


def _by_means(classes: Profile, output: PerClass) -> list[str] | None:
    """Each number must be highest among the rows of one class, and a different class for each."""
    count, known = output.probabilities.shape[1], (classes.codes >= 0) & (output.likeliest >= 0)
    if classes.class_count != count or len(np.unique(classes.codes[known])) != count:
        return None
    sums = np.zeros((count, count))
    np.add.at(sums, classes.codes[known], output.probabilities[known])
    best = (sums / np.bincount(classes.codes[known])[:, None]).argmax(0)
    is_clear = agreement(classes.codes, np.where(known, best[output.likeliest], -1)).is_clear
    return [classes.spelt(code) for code in best] if len(set(best)) == count and is_clear else None
