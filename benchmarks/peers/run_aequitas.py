"""Aequitas crosstabs + disparities (largest group as reference) + parity verdicts. No AUC."""

from aequitas.bias import Bias
from aequitas.fairness import Fairness
from aequitas.group import Group
from common import GROUPS, read, write

df = read().rename(columns={"label": "label_value"})
df["score"] = (df.score >= 0.5).astype(int)  # binarised first: avoids the sort that score_thresholds does
xtab, _ = Group().get_crosstabs(df, attr_cols=GROUPS)
disparities = Bias().get_disparity_major_group(xtab, df)
write([Fairness().get_group_value_fairness(disparities).to_html()], "aequitas.html")
