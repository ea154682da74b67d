"""The review summary and the JUnit file."""

import re
from xml.etree import ElementTree

import pytest
from helpers import counted
from markdown_it import MarkdownIt

import forwhom
from forwhom.render.markdown import escaped, markdown_environment

NAMES = ["a|b", "[x](y)", "@name", "<b>"]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def audit_of(groups, **settings):
    return forwhom.audit(counted(**groups), label="y", prediction="d", count="k", groups=["g"], **settings)


def written(audit, folder, kind):
    audit.save(**{kind: folder / "output"})
    return (folder / "output").read_text(encoding="utf-8")


def as_document(markdown):
    return ElementTree.fromstring(f"<body>{PARSER.render(markdown)}</body>")


@pytest.fixture(scope="module")
def odd():
    groups = {name: (400, 100 + 90 * position, 100, 400) for position, name in enumerate(NAMES)}
    gates = [{"metric": "fpr", "each": "g", "max": limit} for limit in (0.1, 0.1, 0.48, 0.9)]
    return audit_of(groups | {"tiny": (1, 2, 3, 1)}, title="<i>Q&A</i>\x1b", gates=gates)


@pytest.mark.parametrize(
    "text",
    [
        *NAMES,
        *(
            "**a**",
            "_a_",
            "snake_case_",
            "`a`",
            "`@a`",
            "a\\|b",
            "a\\",
            "![a](b)",
            "~~a~~",
            "&amp;",
            "<!-- a",
        ),
        *(
            "# a",
            "a #",
            "> a",
            "- a",
            "---",
            "1. a",
            "1)",
            "@a@b",
            "@a|b",
            "#1",
            "a@b.co",
            "https://a.b/c_d?e",
        ),
    ],
)
def test_escaped_text_stays_text_wherever_it_is_put(text):
    for place in ("{}", "- {}", "## {}", "| {} |\n|---|"):
        document = as_document(place.format(escaped(text)))
        assert "".join(document.itertext()).strip() == text
        tags = {element.tag for element in document.iter()} - {"body", "code"}
        assert tags == {element.tag for element in as_document(place.format("a")).iter()} - {"body"}


@pytest.mark.parametrize(
    "text", ["@name", "@org/team", "#12", "GH-12", ":smile:", "www.a.b", "@.a", "http://a.b"]
)
def test_what_github_would_link_is_put_in_code(text):
    assert escaped(f"see {text}.").startswith(f"see `{text}")


@pytest.mark.parametrize(
    "text", ["$25k-$50k", "$1,000.50 to $2,000.", "$$a$$", "$`a`$", "US$ @a$b", "\\$a\\$"]
)
def test_no_dollar_is_left_where_github_looks_for_maths(text):
    document = as_document(escaped(text))
    assert "".join(document.itertext()).strip() == text
    assert "".join(code.text for code in document.iter("code")).count("$") == text.count("$")


def test_plain_text_is_left_readable():
    text = "pred_prob is +5 points (95% interval 1 to 9%), at 12:30."
    assert escaped(text) == text


def test_the_summary_leads_with_the_verdict_and_keeps_names_as_text(odd, tmp_path):
    markdown = written(odd, tmp_path, "summary")
    document = as_document(markdown)
    assert "Failed: of 4 gates, 2 fail and 2 are inconclusive." in "".join(document[1].itertext())
    assert odd.results["data"]["sha256"] in markdown
    assert not {element.tag for element in document.iter()} & {"a", "b", "i"}
    assert "@name" not in re.sub("`[^`]*`", "", markdown)
    (table,) = document.iter("table")
    rows = {"".join(row[0].itertext()): [cell.text for cell in row[1:]] for row in table.iter("tr")}
    assert all(any(name in first for first in rows) for name in NAMES)
    assert rows["g: tiny"][0] == "7"
    assert set(rows["g: tiny"][1:]) == {"withheld"}


@pytest.mark.parametrize("padding", ["", "|*😀" * 700])
def test_the_summary_fits_a_ticket_whatever_the_audit(padding, tmp_path):
    groups = {f"{number}{padding}": (400, 100 + 5 * number, 100, 400) for number in range(80)}
    gates = [{"metric": "fpr", "each": "g", "max_gap": number / 1000} for number in range(32)]
    markdown = written(audit_of(groups, gates=gates, title="long " * 9000), tmp_path, "summary")
    assert len(markdown.encode("utf-16-le")) // 2 < 30_000
    assert "more gates" in markdown
    assert "SHA-256" in markdown


def test_junit_has_one_case_per_gate_and_none_undecided_looks_green(odd, tmp_path):
    (suite,) = ElementTree.fromstring(written(odd, tmp_path, "junit").encode())
    cases = suite.findall("testcase")
    assert [case[0].tag for case in cases] == ["failure", "failure", "error", "error"]
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["4", "2", "2"]
    assert len({case.get("name") for case in cases}) == 4
    assert suite.get("name").startswith("<i>Q&A</i>")
    assert all(name in cases[0][0].text for name in NAMES)
    assert "“tiny” (n = 7): withheld" in cases[0][0].text


def test_without_gates_there_is_no_verdict(tmp_path):
    audit = audit_of({"a": (40, 10, 10, 40)})
    assert "No gates are set" in written(audit, tmp_path, "summary")
    (suite,) = ElementTree.fromstring(written(audit, tmp_path, "junit").encode())
    (case,) = suite.findall("testcase")  # Jenkins fails a build whose report has none
    assert [suite.get(count) for count in ("tests", "skipped", "failures", "errors")] == ["1", "1", "0", "0"]
    assert "No gates are set" in case.find("skipped").get("message")


def test_a_cached_template_is_cut_to_each_length_anew(tmp_path):
    (tmp_path / "own.md.j2").write_text('{{ "a*" * 4 }}')
    texts = [markdown_environment(tmp_path, longest).get_template("own.md.j2").render() for longest in (2, 4)]
    assert texts == [r"a\*…", r"a\*a\*…"]
