"""Evidently's classification report as HTML: overall figures only, no groups and no intervals."""

from common import GROUPS, out, read
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset

definition = DataDefinition(
    classification=[BinaryClassification(target="label", prediction_probas="score")],
    numerical_columns=["score"],
    categorical_columns=["label", *GROUPS],
)
dataset = Dataset.from_pandas(read(), data_definition=definition)
Report([ClassificationPreset()]).run(dataset).save_html(out("evidently.html"))
