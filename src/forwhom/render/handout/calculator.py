"""A handout's arithmetic. It starts from figures as they are printed, so a student's calculator agrees."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal

from forwhom.render.formats import MINUS, NOT_AVAILABLE

MOST_DIGITS = 12
"""What a calculator takes."""
WEIGHT_DIGITS = 4
LONGEST_WHOLE, LONGEST_FRACTION = 13, 6
_POWER = "\u00a0×\u00a010"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TYPED = str.maketrans(f"⁻⁰¹²³⁴⁵⁶⁷⁸⁹{MINUS}", "-0123456789-", ",")
_AS_AT_SCHOOL = Context(prec=400, rounding=ROUND_HALF_UP)

Amount = float | Decimal

ALL_CASES = ["TP", "+", "FP", "+", "FN", "+", "TN"]
RATES = {
    "selection_rate": ("Selection rate", ["TP", "+", "FP"], ALL_CASES),
    "accuracy": ("Accuracy", ["TP", "+", "TN"], ALL_CASES),
    "precision": ("Precision", ["TP"], ["TP", "+", "FP"]),
    "npv": ("NPV", ["TN"], ["TN", "+", "FN"]),
    "recall": ("Recall", ["TP"], ["TP", "+", "FN"]),
    "fnr": ("False negative rate", ["FN"], ["TP", "+", "FN"]),
    "fpr": ("False positive rate", ["FP"], ["FP", "+", "TN"]),
    "specificity": ("Specificity", ["TN"], ["FP", "+", "TN"]),
    "f1": ("F1", ["2", "×", "TP"], ["2", "×", "TP", "+", "FP", "+", "FN"]),
}
"""Each one's name, top and bottom."""


def read(text: str) -> Decimal:
    """The value of a printed figure."""
    value = Decimal(text.replace(_POWER, "e").translate(_TYPED).removesuffix("%"))
    return value / 100 if text.endswith("%") else value


def fixed(value: Amount, decimals: int) -> str:
    rounded = _decimal(value).quantize(Decimal(1).scaleb(-decimals), context=_AS_AT_SCHOOL)
    size, power = abs(rounded), rounded.adjusted()
    if not size:
        return "0"
    is_plain = -LONGEST_FRACTION <= power < LONGEST_WHOLE
    text = f"{size:,f}" if is_plain else f"{size.scaleb(-power):f}{_POWER}{str(power).translate(_RAISED)}"
    return MINUS + text if rounded < 0 else text


def figure(value: Amount | None, digits: int = 3) -> str:
    """To that many significant digits, or fewer where they are all that it has."""
    if value is None:
        return "undefined"
    exact = _decimal(value).normalize()
    return fixed(exact, min(_decimals(exact, digits), -int(exact.as_tuple().exponent)))


def count(value: float | None) -> str:
    """Cases in full, and a total of weights to enough digits for any rate."""
    if value is None:
        return NOT_AVAILABLE
    is_whole = 10 ** (WEIGHT_DIGITS - 1) <= value < 10**LONGEST_WHOLE
    return fixed(value, 0) if is_whole else figure(value, WEIGHT_DIGITS)


def fraction(value: Amount | None, digits: int = 2) -> str:
    """On a scale that ends at 1, never rounded to either end."""
    return "undefined" if value is None else fixed(value, _decimals_inside(_decimal(value), digits, digits))


def ratio(value: Decimal) -> str:
    """Never rounded up to the four-fifths line."""
    texts = (fraction(value, digits) for digits in range(2, MOST_DIGITS))
    return next((text for text in texts if read(text) * 5 != 4 or value * 5 >= 4), fraction(value))


def share(value: Amount | None, digits: int = 2) -> str:
    """`45.3%`, with `digits` significant ones in its distance from 0% or 100%."""
    if value is None:
        return "undefined"
    decimals = 2 if value in (0, 1) else _decimals_inside(_decimal(value), digits, 3)
    return fixed(_decimal(value) * 100, decimals - 2) + "%"


def quotient(top: Sequence[str], bottom: Sequence[str]) -> Decimal | None:
    """Each is printed figures with `+`, `−` and `×` between them."""
    return _total(top) / divisor if (divisor := _total(bottom)) else None


def with_counts(symbols: Sequence[str], cut: Mapping[str, float]) -> list[str]:
    return [count(cut[symbol.lower()]) if symbol.isalpha() else symbol for symbol in symbols]


def rate(key: str, cut: Mapping[str, float], digits: int = 2) -> str:
    _, top, bottom = RATES[key]
    value = quotient(with_counts(top, cut), with_counts(bottom, cut))
    return fraction(value, digits) if key == "f1" else share(value, digits)


def distinct(values: Iterable[float], zero_under: float = 0) -> list[str]:
    """With as many digits as it takes to see which is the least."""
    values = [0 if abs(value) < zero_under else value for value in values]
    for digits in range(3, 8):
        texts = [figure(value, digits) for value in values]
        if texts.count(min(texts, key=read)) == values.count(min(values)):
            break
    return texts


@dataclass(frozen=True)
class Subtraction:
    """Two figures, to enough decimals that their difference has two digits of its own."""

    first: str
    second: str
    decimals: int

    @property
    def difference(self) -> Decimal:
        return read(self.first) - read(self.second)

    @property
    def unit(self) -> str:
        return "\u00a0points" if self.first.endswith("%") else ""

    def amount(self, value: Amount | None) -> str:
        """A difference or an end of its interval, in the figures' own unit: points, for percentages."""
        if value is None:
            return "no limit"
        return fixed(_decimal(value) * (100 if self.unit else 1), self.decimals)


def subtraction(first: float, second: float, in_percent: bool) -> Subtraction:
    values = [_decimal(value) * (100 if in_percent else 1) for value in (first, second)]
    largest = max(map(abs, values))
    decimals = _decimals(largest, 3)
    if values[0] != values[1]:
        decimals = min(max(decimals, _decimals(values[0] - values[1], 2)), _decimals(largest, 7))
    one, other = (fixed(value, decimals) + "%" * in_percent for value in values)
    return Subtraction(one, other, decimals)


def _total(symbols: Sequence[str]) -> Decimal:
    terms = [[Decimal(1)]]
    for symbol in symbols:
        if symbol in ("+", MINUS):
            terms.append([Decimal(1 if symbol == "+" else -1)])
        elif symbol != "×":
            terms[-1].append(read(symbol))
    return sum((math.prod(factors, start=Decimal(1)) for factors in terms), Decimal(0))


def _decimal(value: Amount) -> Decimal:
    """Without the residue of binary arithmetic, which would tip a half either way."""
    return value if isinstance(value, Decimal) else Decimal(f"{value:.15g}")


def _decimals(value: Decimal, digits: int) -> int:
    return digits - 1 - value.adjusted() if value else 0


def _decimals_inside(value: Decimal, digits: int, fewest: int) -> int:
    if abs(value) >= 10:
        return _decimals(value, 3)
    edge = min(value, 1 - value) if 0 < value < 1 else Decimal(1)
    return min(max(_decimals(edge, digits), fewest), MOST_DIGITS)
