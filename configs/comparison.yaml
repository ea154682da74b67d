# Does the model do better than the rider's rating alone? The data is simulated.
title: Acceptance model against rider rating
data: ../examples/driver_acceptance.csv
where: {split: test}

label: accepted
positive_is: benefit
models:
  regression: {score: pred_prob}
  rating alone: {score: rider_rating, threshold: 4.3}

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
