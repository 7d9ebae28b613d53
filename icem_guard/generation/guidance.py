"""What a person's guidance and instruction ask for. The LLM says so once for each, and the answer is kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sentencex import segment

from icem_guard.compute.caches import digest, open_store
from icem_guard.generation.prompting import fields_of, one_of, schema_of
from icem_guard.generation.writer import write
from icem_guard.llms.base import LLM, ReplyError, Request
from icem_guard.llms.templates import load_prompt

_KINDS = ["courtesy", "message", "manner", "ban", "suspicion", "secret"]


class Guidance(NamedTuple):
    courtesies: Sequence[str] = ()  # thanks and apologies
    messages: Sequence[str] = ()  # what to tell, ask or offer
    limits: Sequence[str] = ()  # tone, length and bans
    reasons: Sequence[str] = ()  # kept from the writer, which cannot give away what it never saw


def sort_guidance(llm: LLM, guidance: str) -> Guidance:
    """A sentence of no known kind is obeyed and kept private, as a ban is."""
    sentences = [sentence.strip() for sentence in segment("en", guidance) if sentence.strip()]
    kinds = _kinds(llm, "guidance", sentences, _KINDS)

    def of(*wanted: str) -> list[str]:
        return [sentence for sentence, kind in kinds.items() if kind in wanted]

    return Guidance(of("courtesy"), of("message"), of("manner", "ban", ""), of("suspicion", "secret"))


def asks_for_closing(llm: LLM, instruction: str) -> bool:
    return _kinds(llm, "closing", [instruction], ["signed", "unsigned"])[instruction] != "unsigned"


@dataclass(eq=False)
class _Sorting:
    prompt: str
    sentence: str
    kinds: Sequence[str]
    kind: str = ""

    def request(self, attempt: int) -> Request:
        messages = load_prompt(self.prompt).messages(sentence=self.sentence)
        return Request(messages, schema_of("Kind", {"kind": one_of(self.kinds)}), 24, attempt)

    def accepts(self, answer: str | ReplyError) -> bool:
        with suppress(ReplyError):
            kind = fields_of(answer, ["kind"])["kind"]
            self.kind = kind if kind in self.kinds else ""
        return bool(self.kind)


def _kinds(llm: LLM, prompt: str, sentences: Sequence[str], kinds: Sequence[str]) -> dict[str, str]:
    sortings = [_Sorting(prompt, sentence, kinds) for sentence in sentences]
    keys = {one: digest(llm.identity, one.request(0).messages) for one in sortings}
    with open_store("guidance") as store:
        for one in sortings:
            one.kind = store.get(keys[one], b"").decode()
    if unknown := [one for one in sortings if not one.kind]:
        for error in write(llm, unknown, retries=0).values():
            raise error
        with open_store("guidance") as store:
            for one in unknown:
                store[keys[one]] = one.kind.encode()
    return {one.sentence: one.kind for one in sortings}
