"""Personal data and secrets."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from icem_guard.guard.concepts.base import SUBJECTS
from icem_guard.guard.concepts.text_views import views_of
from icem_guard.guard.concepts.textual import Read, TextConcept, unreadable
from icem_guard.guard.definition.fields import split_names
from icem_guard.reading.pii import PIIKind, find_pii

_IN_WORDS: dict[PIIKind, str] = {
    "card": "card number",
    "iban": "IBAN",
    "email": "email address",
    "phone": "phone number",
    "secret": "secret key",
}


class PII(TextConcept):
    """The text has personal data of one of these kinds, as it was written or as it would be seen."""

    pii: Annotated[tuple[PIIKind, ...], BeforeValidator(split_names, PIIKind | list[PIIKind])] = Field(
        description=f"One or more of: {', '.join(_IN_WORDS)}."
    )

    def read(self, text: str, permission: bool) -> Read:
        try:
            spans = {view.source(*span) for view in views_of(text) for span in find_pii(view.text, self.pii)}
        except TimeoutError:
            return unreadable(text, "the search for secret keys took too long")
        return Read(len(text), [(1.0, span) for span in spans])

    def words(self, truth: bool) -> str:
        kinds = " or ".join(_IN_WORDS[kind] for kind in self.pii)
        return f"{SUBJECTS[self.stage]} has {'some' if truth else 'no'} {kinds}"

    @property
    def finds_secrets(self) -> bool:
        return True
