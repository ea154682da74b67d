"""Writes payments.csv: a year of simulated card payments, scored by a fraud model that slowly goes stale."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

ROWS = 8000

random = np.random.default_rng(0)
day = np.sort(random.integers(0, 366, ROWS))
is_abroad = random.random(ROWS) < 0.3
# Cards from abroad are newer, and new accounts are both riskier and scored as riskier.
account_months = np.ceil(random.gamma(2, np.where(is_abroad, 9, 20))).astype(int)
amount = random.lognormal(3.8, 0.7, ROWS).round()
known, unknown = random.normal(0, 1.9, (2, ROWS))
by_account = -0.6 - 0.9 * np.log(account_months)
# Fraud moves on: by December, much of it follows signs that the model was never shown.
stale = 0.8 * day / 366
is_fraud = random.random(ROWS) < expit(by_account + known * np.sqrt(1 - stale**2) + unknown * stale)
payments = {
    "paid_on": np.datetime64("2024-01-01") + day.astype("m8[D]"),
    "card": np.where(is_abroad, "foreign", "domestic"),
    "account_months": account_months,
    "amount": amount.astype(int),
    "latency_ms": random.gamma(8, np.where(is_abroad, 7, 5)).round().astype(int),
    "is_fraud": is_fraud.astype(int),
    "score": expit(by_account + known + 0.5 * is_abroad).clip(1e-4, 1 - 1e-4).round(4),
}
pd.DataFrame(payments).to_csv(Path(__file__).with_name("payments.csv"), index=False, lineterminator="\n")
