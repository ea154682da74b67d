# A fraud model, and the four questions that a reviewer asks next. The data is simulated.
# It exits with 3, because the model fails its gate in the latest month.
title: Card fraud model
data: ../examples/payments.csv

label: is_fraud
score: score
positive_is: harm
groups:
  card: {title: Card, phrase: "payments by {} card"}

# Is there a gap among like cases?
adjust_for: [account_months]

# Is it getting worse?
time: {column: paid_on, by: month}
gates:
  - {metric: auc, period: latest, min: 0.88}

# How does it do at our budget?
threshold: {fpr: 0.05}
costs: {false_negative: amount, false_positive: 10}

# And on our own measure?
metrics: [ks, {mean: latency_ms, name: Latency, better: lower}]

terms:
  rows: payments
  who: that
  positive_label: were fraud
  negative_label: were genuine
  positive_decision: blocked
  negative_decision: let through
