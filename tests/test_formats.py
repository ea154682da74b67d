import pytest

from forwhom.render import formats


@pytest.mark.parametrize(
    ("share", "text"),
    [(0.448, "45%"), (0, "0%"), (1, "100%"), (0.0004, "0.04%"), (0.9996, "99.96%"), (None, "–")],
)
def test_a_share_never_rounds_to_a_false_0_or_100(share, text):
    assert formats.percent(share) == text


def test_a_ratio_never_rounds_up_to_the_four_fifths_line():
    assert [formats.index_value(value, 2, "impact_ratio") for value in (0.7996, 0.8, 0.804)] == [
        "0.7996",
        "0.80",
        "0.80",
    ]


@pytest.mark.parametrize(
    ("value", "text"), [(1795.0, "1,795"), (-0.12345, "−0.123"), (1234.56, "1,235"), (3e-12, "3.00e-12")]
)
def test_numbers(value, text):
    assert formats.number(value) == text


def test_a_value_that_rounds_to_zero_has_no_sign():
    assert formats.number(-0.001, 1, signed=True) == "0.0"


def test_digits_follow_the_interval():
    assert [formats.supported_decimals(*ends) for ends in [(0.69, 0.714), (0.7011, 0.7032), (120, 480)]] == [
        2,
        3,
        -2,
    ]


def test_a_large_figure_loses_the_digits_that_its_interval_does_not_support():
    assert [formats.number(3034.2, -2), formats.number(314_535_858_794, -10)] == ["3,000", "310,000,000,000"]


def test_a_difference_is_that_of_the_printed_figures():
    pairs = [("45%", "23%"), ("160,000", "74,000"), ("−0.4", "+1.25")]
    assert [formats.printed_difference(*pair) for pair in pairs] == ["+22", "+86,000", "−1.65"]
