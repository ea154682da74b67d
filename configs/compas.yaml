# Northpointe's COMPAS risk scores in Broward County, as published by ProPublica in 2016.
# Download compas-scores-two-years.csv from https://github.com/propublica/compas-analysis, then:
#   forwhom report configs/compas.yaml --data compas-scores-two-years.csv
title: COMPAS risk scores
data: compas-scores-two-years.csv

label: two_year_recid
score: decile_score
threshold: 5
positive_is: harm

groups:
  race:
    title: Race
    reference: Caucasian
  sex:
    title: Sex
  age_cat:
    title: Age
    names: {Less than 25: under 25, 25 - 45: 25 to 45, Greater than 45: over 45}
    phrase: defendants aged {}

terms:
  rows: defendants
  positive_label: reoffended
  negative_label: did not reoffend
  positive_decision: rated high risk
  negative_decision: rated low risk

card:
  description: |
    COMPAS is a commercial tool that US courts have used in decisions on bail and sentencing. It scores each
    defendant from 1 to 10 for the risk of offending again.

notes:
  thresholds: |
    ProPublica's criticism of COMPAS rested on the error rates. Its maker, Northpointe, answered with precision
    and the meaning of each score. Both were right about their own figures.
  method: |
    Data: ProPublica, 2016. Scores: Northpointe. “High risk” here means a decile of 5 or more, which COMPAS calls
    medium or high. “Reoffended” means a new charge within two years, so it reflects policing as well as conduct.
