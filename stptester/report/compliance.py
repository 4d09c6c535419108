"""The compliance matrix in words, and as compliance.csv."""

from collections import Counter
from collections.abc import Iterator, Sequence

from stptester.judge.results import ClauseEvidence, RunResult, SubsetResult, Verdict
from stptester.report import wording
from stptester.report.matrix import spreadsheet
from stptester.report.sentences import sentence
from stptester.text import counted

_IDS_NAMED = 4


def compliance_csv(run: RunResult) -> bytes:
    """Without a BOM, Excel reads UTF-8 in the computer's own code page."""
    marks = ", ".join(wording.marks_of(run))
    rows = [
        (
            each.id,
            each.verdict,
            each.title,
            each.binds,
            ", ".join(each.subsets),
            "; ".join(f"{evidence_text(one)} ({', '.join(one.scenarios)})" for one in each.evidence),
            sentence(each.reason),
            marks,
        )
        for each in run.clauses
    ]
    heads = "id", "verdict", "title", "binds", "subsets", "evidence", "reason", "marks"
    return spreadsheet([heads, *rows], "utf-8-sig")


def evidence_text(evidence: ClauseEvidence) -> str:
    return f"{evidence.check}: {evidence.verdict} in {counted(evidence.count, 'scenario')}"


def tally_text(run: RunResult) -> str:
    counts = Counter(each.verdict for each in run.clauses if each.testable)
    return (
        f"{run.standard}: of {counted(len(run.clauses), 'requirement')}, {counts.total()} can be tested here:"
        f" {wording.format_counts(counts) or 'none'}."
    )


def claim_text(subset: SubsetResult) -> str:
    if subset.verdict is Verdict.PASS:
        return f"This run supports the claim: {counted(subset.passed, 'requirement')} passed."
    obstacles = [f"{words}: {_listed(ids)}." for words, ids in obstacles_of(subset)]
    return " ".join(["This run does not support the claim.", *obstacles])


def obstacles_of(subset: SubsetResult) -> Iterator[tuple[str, Sequence[str]]]:
    for words, ids in (("Failed", subset.failed), ("Requirements not yet verified", subset.unproven)):
        if ids:
            yield words, ids


def _listed(ids: Sequence[str]) -> str:
    more = len(ids[_IDS_NAMED:])
    return ", ".join(ids[:_IDS_NAMED]) + (f" and {more} more" if more else "")
