"""Large results are saved in little room, and open as they were."""

import json

import numpy as np
import pytest
from helpers import calibrated

import forwhom
from forwhom.analyses import sweeps
from forwhom.errors import AuditError
from forwhom.results import storage

SETTINGS = {
    "plain": {"label": "y", "score": "p"},
    "weights and costs": {
        "label": "y",
        "score": "p",
        "weight": "w",
        "costs": {"false_positive": "w", "false_negative": 2},
    },
    "two models": {"label": "y", "models": {"</script>": {"score": "p"}, "b": {"score": "w"}}},
    "no label": {"score": "p"},
}


def in_groups(rows, groups):
    random = np.random.default_rng(0)
    return calibrated(rows).assign(
        g=np.char.add("é", random.integers(0, groups, rows).astype(str)), w=random.random(rows)
    )


@pytest.mark.parametrize("name", SETTINGS)
def test_packed_tables_open_and_render_as_the_plain_ones_do(name, tmp_path, monkeypatch):
    frame = in_groups(2000, 5)
    plain = forwhom.audit(frame, groups=["g"], **SETTINGS[name])
    plain.save(tmp_path / "plain.json", html=tmp_path / "plain.html")
    for module, limit in ((sweeps, "MOST_LISTED"), (storage, "MOST_PLAIN_RECORDS"), (storage, "LONG_TABLE")):
        monkeypatch.setattr(module, limit, 3)
    large = forwhom.audit(frame, groups=["g"], **SETTINGS[name])
    large.save(tmp_path / "packed.json", html=tmp_path / "large.html")
    opened = forwhom.load(tmp_path / "packed.json")
    opened.save(tmp_path / "again.json")

    saved = json.loads((tmp_path / "packed.json").read_bytes())
    assert (saved["format"], list(saved["sweeps"]), type(saved["metrics"])) == (2, ["packed"], list)
    expected = json.dumps(json.loads((tmp_path / "plain.json").read_bytes()))
    for audit in (large, opened, forwhom.load(tmp_path / "again.json")):
        assert json.dumps(audit.to_dict()) == expected
    assert large.sweeps.equals(plain.sweeps)
    assert (tmp_path / "large.html").read_bytes() == (tmp_path / "plain.html").read_bytes()


def test_a_thousand_groups_take_under_ten_megabytes(tmp_path):
    audit = forwhom.audit(in_groups(300_000, 1000), label="y", score="p", groups=["g"])
    (path,) = audit.save(tmp_path / "results.json")
    assert len(audit.sweeps) > 100_000 and path.stat().st_size < 10**7


@pytest.mark.parametrize("damage", ["", "not Base64!", "AAAA", 7, "eJyLNjLUUYgFAAZ5AU8="])
def test_a_damaged_table_is_refused(damage, tmp_path):
    results = forwhom.audit(calibrated(50), label="y", score="p").to_dict()
    (tmp_path / "results.json").write_text(json.dumps(results | {"format": 2, "sweeps": {"packed": damage}}))
    with pytest.raises(AuditError, match="not a whole"):
        forwhom.load(tmp_path / "results.json")
