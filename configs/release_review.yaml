# The driver acceptance model before a release: gates for CI, and the text of its model card. The data is simulated.
#   forwhom report configs/release_review.yaml -o report.html --card card/README.md --summary summary.md
# It exits with 3, because the model fails a gate.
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

gates:
  - {metric: auc, min: 0.65}
  - {metric: accuracy, min: 0.68}
  - {metric: fnr, each: is_minority, max_gap: 0.10}
  - {metric: precision, each: neighborhood, min: 0.40, skip_below: 250}

card:
  description: Predicts whether a driver will accept a ride request. It is an example, built on **simulated** data.
  version: 1.0
  model_type: Logistic regression on neighborhood, night or day, trip distance and rider rating.
  intended_use: Ordering the queue of requests that is offered to nearby drivers.
  intended_users: The dispatch system, and the team that tunes it.
  out_of_scope: Setting prices, refusing service, or rating drivers or riders.
  business_outcome: More requests end in a ride. A request that is wrongly written off is a lost fare and a stranded rider.
  business_metric: cost
  factors: Acceptance may differ by neighborhood and by rider group. The model sees the first, and never the second.
  threshold_reason: The threshold is the default for a probability. It has not been tuned to the costs.
  evaluation_data: The test split of the simulated requests. The model was not fitted on it.
  training_data: The training split of the same simulation.
  ethical_considerations: |
    The outcome is what drivers did, and not what they should have done. Where drivers decline some riders more
    often, an accurate model learns that, and a queue ordered by it makes those riders wait longer still.
  caveats: The costs are an illustration. Measure waiting times by neighborhood before and after any release.
