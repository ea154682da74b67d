"""The YAML at the head of a Markdown card. Only the marked metrics under its `model-index` are ours."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import yaml

from forwhom.errors import AuditError, quoted
from forwhom.render.formats import printable
from forwhom.render.words import Words

KEY = "model-index"
OURS = {"audited_with": "forwhom"}
"""In each metric's `args`. huggingface_hub merges the results on one dataset, so a result can have two authors."""
_DATASET_ID = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)  # the Hub refuses a card with any other
_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def split_metadata(card: str) -> tuple[str, str]:
    """The YAML between the rules, and the body. Prose between two rules is body."""
    block = _BLOCK.match(card)
    if block and isinstance(_parsed(block[1]), dict):
        return block[1], card[block.end() :]
    return "", card


def with_results(metadata: str, words: Words, metrics: list[str], name: str) -> str:
    """The same text, but for `model-index`."""
    settings, card = _parsed(metadata), words.index.config["card"]
    models = settings.get(KEY) or [{"name": _line(name)}]
    if not _is_list_of_mappings(models) or not all(
        _is_list_of_mappings(one.get("results", [])) for one in models
    ):
        raise AuditError(
            f"its `{KEY}` is not a list of models, each with a list of `results`. Correct or remove it."
        )
    model = next((one for one in models if any(map(_holds_ours, one.get("results", [])))), models[0])
    for one in models:
        if "results" in one:
            one["results"] = list(_without_ours(one["results"]))
    if card["name"]:
        model["name"] = _line(name)
    result = _result(words, metrics, card["hub_task"] or settings.get("pipeline_tag"))
    # Last, because a merged result keeps the dataset's name and `args` from the first.
    model["results"] = [*model.get("results", []), result]
    start, end = _span(metadata)
    block = yaml.safe_dump({KEY: models}, sort_keys=False, allow_unicode=True, width=1000)
    merged = metadata[:start] + _comments(metadata, start, end) + block + metadata[end:]
    if _parsed(merged) != settings | {KEY: models}:
        raise AuditError(f"`{KEY}` cannot be added to its metadata. Write the metadata as one key to a line.")
    return merged


def _result(words: Words, metrics: list[str], task: str | None) -> dict[str, Any]:
    index, data = words.index, words.index.results["data"]
    kind = "regression" if index.results["task"] == "regression" else "classification"
    values = {key: float(f"{figure['value']:.6g}") for key in metrics if (figure := index.defined(key))}
    return {
        "task": {"type": task or f"tabular-{kind}"},
        "dataset": {
            "name": _line(data["name"]),
            "type": _dataset_id(index.config["card"]["hub_dataset"], data["name"]),
            "args": {"sha256": data["sha256"]},
        },
        "metrics": [
            {"type": key, "name": words.label(key), "value": value, "args": dict(OURS)}
            for key, value in (values or {"n": index.size()}).items()  # the Hub wants at least one
        ],
    }


def _dataset_id(given: str | None, file_name: str) -> str:
    if not given:
        return re.sub(r"[^a-z0-9]+", "-", PurePath(file_name).stem.lower()).strip("-") or "unknown"
    if not _DATASET_ID.fullmatch(given):
        raise AuditError(
            f"`card.hub_dataset` is {quoted(given)}, which the Hub would refuse. "
            "Write `name` or `owner/name`, in ASCII letters, digits, `-`, `_` and `.`."
        )
    return given


def _line(text: str) -> str:
    return " ".join(printable(text).split())


def _is_list_of_mappings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_ours(metric: Any) -> bool:
    arguments = metric.get("args") if isinstance(metric, dict) else None
    return isinstance(arguments, dict) and OURS.items() <= arguments.items()


def _holds_ours(result: dict[str, Any]) -> bool:
    return isinstance(result.get("metrics"), list) and any(map(_is_ours, result["metrics"]))


def _without_ours(results: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for result in results:
        if not _holds_ours(result):
            yield result
        elif theirs := [metric for metric in result["metrics"] if not _is_ours(metric)]:
            yield result | {"metrics": theirs}


def _parsed(metadata: str) -> Any:
    try:
        found = yaml.safe_load(metadata)
    except (yaml.YAMLError, ValueError) as error:
        reason = getattr(error, "problem", error)
        raise AuditError(
            f"its metadata is not valid YAML with one key to a line ({reason}). Correct it."
        ) from None
    return {} if found is None else found


def _span(metadata: str) -> tuple[int, int]:
    """From our key to the end of the last line of its value; or the very end, if it is absent."""
    root = yaml.compose(metadata, yaml.SafeLoader)
    keys = [key for key, _ in root.value] if root else []
    starts = [key.start_mark.index for key in keys] + [len(metadata)]
    for position, key in enumerate(keys):
        if key.value == KEY:
            start, following = starts[position : position + 2]
            own = re.sub(r"(?m)(^(#.*)?\n)+\Z", "", metadata[start:following])
            return start, start + len(own)
    return len(metadata), len(metadata)


def _comments(metadata: str, start: int, end: int) -> str:
    """The author's comments within the span, which writing the YAML again would drop."""
    bare = list(metadata)
    token: Any
    for token in yaml.scan(metadata, yaml.SafeLoader):
        if token.id == "<scalar>":
            first, last = token.start_mark.index, token.end_mark.index
            bare[first:last] = " " * (last - first)
    return "".join(f"{comment}\n" for comment in re.findall(r"#.*", "".join(bare[start:end])))
