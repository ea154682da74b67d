# Should a refit replace the driver acceptance model? The data is simulated, and docs/gates.md has the commands.
title: Driver acceptance model
data: ../examples/driver_acceptance.csv
where: {split: test}

label: accepted
score: pred_prob
positive_is: benefit

groups:
  is_minority:
    title: Rider group
    names: {0: non-minority, 1: minority}
    phrase: requests from {} riders

terms:
  rows: ride requests
  who: that
  positive_label: were accepted
  negative_label: were declined
  positive_decision: predicted to be accepted
  negative_decision: predicted to be declined

gates:
  - {metric: auc, min: 0.65}
  - {metric: auc, max_drop: 0.01}
  - {metric: recall, each: is_minority, max_drop: 0.05}
  - {metric: fnr, each: is_minority, max_gap: 0.20}
