# A model predicts whether a driver will accept a ride request. The data is simulated.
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
  neighborhood:
    title: Neighborhood
intersections: [[is_minority, neighborhood]]

costs: {false_positive: 1, false_negative: 2}

terms:
  rows: ride requests
  who: that
  positive_label: were accepted
  negative_label: were declined
  positive_decision: predicted to be accepted
  negative_decision: predicted to be declined

notes:
  method: |
    The requests are **simulated**. The model is a logistic regression on neighborhood, night or day,
    trip distance and rider rating; it never sees the rider's group. The costs are an illustration.
