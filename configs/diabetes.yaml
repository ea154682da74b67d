# Chooses a ridge regression that predicts how far diabetes progresses in a year, and audits it by nested
# cross-validation.
title: Diabetes progression model
data: ../examples/diabetes.csv

task: regression
label: progression

fit:
  features: [age, sex, bmi, bp, s1, s2, s3, s4, s5, s6]
  estimator: ridge
  grid: {alpha: [1, 10, 100, 1000, 10000], degree: [1, 2, 3]}
  folds: 5

groups:
  sex:
    title: Sex
    phrase: patients with sex code {}
  age:
    title: Age
    bins: [40, 60]
    phrase: patients aged {}

discover: [age, sex, bmi, bp, s5, s6]

terms: {rows: patients}

notes:
  method: |
    The data is from Efron, Hastie, Johnstone and Tibshirani (2004): ten baseline measurements of 442 patients,
    and a measure of disease progression one year later. Its description does not say which sex is coded 1.
