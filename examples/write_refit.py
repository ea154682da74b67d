"""Writes driver_acceptance_v2.csv: the test requests, scored by a refit that does not see the neighborhood."""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression

FEATURES = ["is_night", "trip_distance_mi", "rider_rating"]
KEPT = ["request_id", "neighborhood", "is_minority", "accepted", "pred_prob", "split"]

folder = Path(__file__).parent
requests = pd.read_csv(folder / "driver_acceptance.csv")
train, test = (requests[requests.split == name] for name in ("train", "test"))
model = LogisticRegression().fit(train[FEATURES], train.accepted)
scored = test.assign(pred_prob=model.predict_proba(test[FEATURES])[:, 1].round(4))
scored[KEPT].to_csv(folder / "driver_acceptance_v2.csv", index=False, lineterminator="\n")
