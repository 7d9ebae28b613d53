"""Finds the steps of reasoning in an explanation: the evidence, and what is drawn from it."""

import re
from typing import NamedTuple

from icem_guard.generation.words import stems

_THEREFORE = re.compile(
    r"(?:, |; |\band )(?:so|thus|therefore|hence)\b(?: that\b)?"
    r"|\b(?:means?|meaning|shows?|showing|suggests?|suggesting|indicates?|indicating|implies|tells us)\b"
    r"(?: that\b)?"
)
_BECAUSE = re.compile(r"\b(?:because|since|given that)\b|, as\b", re.IGNORECASE)
_REPORTING = stems(
    """according comment complains describes finds found highlights mentions notes outright own plainly points
    really remark reports review reviewer said says simply states text words writer"""
)


_LEAD_IN = re.compile(
    r"^(?:the (?:writer|remark)\b[\w ]{0,20}? that |(?:according to|as) the writer[^,]*, )", re.IGNORECASE
)


class Inference(NamedTuple):
    evidence: str
    conclusion: str

    @property
    def is_circular(self) -> bool:
        concluded = stems(self.conclusion) - _REPORTING
        repeats = self.conclusion.casefold() in self.evidence.casefold()
        return bool(concluded) and (repeats or stems(self.evidence) - _REPORTING <= concluded)


def unreported(words: str) -> str:
    """`The writer reports that it rained` gives `it rained`."""
    return _LEAD_IN.sub("", words)


def inferences(explanation: str) -> list[Inference]:
    found = []
    for sentence in re.split(r"(?<=[.!?])\s+", explanation):
        if len(parts := _THEREFORE.split(sentence, maxsplit=1)) == 2:
            evidence, conclusion = parts
        elif len(parts := _BECAUSE.split(sentence, maxsplit=1)) == 2:
            # "Because A, B" or "B, because A".
            conclusion, evidence = parts if parts[0].strip() else parts[1].rpartition(",")[::-2]
        else:
            continue
        if stems(evidence) - _REPORTING and stems(conclusion):
            found.append(
                Inference(unreported(evidence).removesuffix("which ").strip(" ,."), conclusion.strip(" ,."))
            )
    return found
