"""Which column names mark an identifier."""

import re

_MARKS = "id|ids|uuid|guid|identifier"
_OWNERS = (
    "patient|pat|subject|subj|participant|person|individual|user|customer|cust|client|member|account|acct|applicant"
    "|borrower|employee|student|respondent|household|family|device|session|site|speaker|author|driver|rider"
)
_IDENTIFIER = re.compile(
    rf"(.* )?({_MARKS})|({_MARKS}) .*|(.* )?({_OWNERS}) ?({_MARKS}|no|nr|num|nbr|number|key)"
    r"|(.* )?(mrn|usubjid|pid|uid)"
)
_OF_A_CLASS = re.compile(
    r"\b(class|label|target|true|truth|actual|gt|category|pred|predicted|prediction|fold|token)\b"
)


def marks_an_identifier(header: str) -> bool:
    """`patient_id` and `CustomerID` do. `paid` does not, nor does `class_id`, which numbers a class."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", header))).lower()
    return bool(_IDENTIFIER.fullmatch(words)) and not _OF_A_CLASS.search(words)
