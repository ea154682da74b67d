"""The traits that results saved by 0.2.0 and earlier lack. A new metric does not belong here."""

from forwhom.results.records import DefinitionRecord, Prominence, Results, Topic

_PLACES: dict[Topic | None, dict[str, Prominence]] = {
    None: {"base_rate": "main"},
    "performance": {
        **dict.fromkeys(("selection_rate", "scoring_rate"), "grid"),
        "accuracy": "main",
        "balanced_accuracy": "detail",
        **dict.fromkeys(("fpr", "fnr", "precision"), "grid"),
        "npv": "detail",
        "recall": "main",
        "specificity": "detail",
        "f1": "main",
        "mcc": "detail",
        **dict.fromkeys(("kappa", "cost"), "main"),
        "auc": "grid",
        "average_precision": "main",
        **{
            f"{kind}_{key}": "grid" if kind == "macro" and key in ("f1", "auc") else "detail"
            for keys in (("precision", "recall", "f1"), ("auc", "average_precision"))
            for kind in ("macro", "weighted")
            for key in keys
        },
        **dict.fromkeys(("mae", "rmse", "mape", "mean_error", "r2"), "grid"),
        "mse": "detail",
    },
    "calibration": {
        **dict.fromkeys(("log_loss", "brier"), "main"),
        "calibration_bias": "grid",
        **dict.fromkeys(("oe_ratio", "ece", "miscalibration", "discrimination", "uncertainty"), "detail"),
    },
}
_IN_MULTICLASS_GRID = ("accuracy", "log_loss")
_RETELLS = {
    "recall": "fnr",
    "specificity": "fpr",
    "mse": "rmse",
    "oe_ratio": "calibration_bias",
    "uncertainty": "base_rate",
}


def definitions_with_traits(results: Results) -> dict[str, DefinitionRecord]:
    """By key, in the order of showing. Older records are copied, so that the results stay as they were loaded."""
    saved = {record["metric"]: record for record in results["definitions"]}
    if all("prominence" in record for record in saved.values()):
        return saved
    places = {
        key: (topic, how) for topic, keys in _PLACES.items() for key, how in keys.items() if key in saved
    }
    found = {}
    for key in places | saved:
        topic, prominence = places.get(key, (None, "detail"))
        is_in_grid = results["task"] == "multiclass" and key in _IN_MULTICLASS_GRID
        found[key] = saved[key] | {
            "prominence": "grid" if is_in_grid else prominence,
            "topic": topic,
            "retells": _RETELLS.get(key),
            "in_percent": key == "mape",
        }
    return found
