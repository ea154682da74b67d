# Chooses a logistic regression that names an iris's species, and audits it by nested cross-validation.
title: Iris species model
data: ../examples/iris.csv

task: multiclass
label: species

fit:
  features: [sepal_length, sepal_width, petal_length, petal_width]
  estimator: logistic
  grid: {C: [0.01, 0.1, 1, 10, 100, 1000, 10000]}
  folds: 5

groups:
  sepal_length:
    title: Sepal length
    bins: [6]
    names: {under 6: under 6 cm, 6 and over: 6 cm and over}
    phrase: flowers with sepals {}

terms: {rows: flowers, who: that}

notes:
  method: |
    The data is Fisher's (1936): 50 flowers of each of three species, measured in centimetres.
