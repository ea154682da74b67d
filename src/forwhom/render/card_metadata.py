"""The YAML at the head of a Markdown card. Only one result under its `model-index` is ours."""

import re
from pathlib import PurePath
from typing import Any

import yaml

from forwhom.errors import AuditError
from forwhom.render.formats import printable
from forwhom.render.words import Words

KEY = "model-index"
OURS = {"audited_with": "forwhom"}
"""In the result's `dataset.args`, which the Hub's own tools keep when they rewrite a card."""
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
    model = next((one for one in models if any(map(_is_ours, one.get("results", [])))), models[0])
    if card["name"]:
        model["name"] = _line(name)
    result = _result(words, metrics, card["hub_task"] or settings.get("pipeline_tag"))
    model["results"] = [*(one for one in model.get("results", []) if not _is_ours(one)), result]
    start, end = _span(metadata)
    block = yaml.safe_dump({KEY: models}, sort_keys=False, allow_unicode=True, width=1000)
    merged = metadata[:start] + _comments(metadata, start, end) + block + metadata[end:]
    if _parsed(merged) != settings | {KEY: models}:
        raise AuditError(f"`{KEY}` cannot be added to its metadata. Write the metadata as one key to a line.")
    return merged


def _result(words: Words, metrics: list[str], task: str | None) -> dict[str, Any]:
    index, data = words.index, words.index.results["data"]
    kind = "regression" if index.results["task"] == "regression" else "classification"
    slug = re.sub(r"[^a-z0-9]+", "-", PurePath(data["name"]).stem.lower()).strip("-")
    return {
        "task": {"type": task or f"tabular-{kind}"},
        "dataset": {
            "name": _line(data["name"]),
            "type": index.config["card"]["hub_dataset"] or slug or "unknown",
            "args": OURS | {"sha256": data["sha256"]},
        },
        "metrics": [
            {"type": key, "name": words.label(key), "value": float(f"{figure['value']:.6g}")}
            for key in metrics
            if (figure := index.defined(key))
        ]
        or [{"type": "n", "name": words.label("n"), "value": index.size()}],  # the Hub wants at least one
    }


def _line(text: str) -> str:
    return " ".join(printable(text).split())


def _is_list_of_mappings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_ours(result: dict[str, Any]) -> bool:
    dataset = result.get("dataset")
    arguments = dataset.get("args") if isinstance(dataset, dict) else None
    return isinstance(arguments, dict) and OURS.items() <= arguments.items()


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
