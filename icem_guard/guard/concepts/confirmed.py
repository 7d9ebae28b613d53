"""The user has agreed to this call."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.base import Concept, Loading, Quote, Use, Value, unknown
from icem_guard.guard.concepts.scorers import Remembered
from icem_guard.guard.concepts.tool import argument_at
from icem_guard.guard.conversation.messages import Stage
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Exact, Mistake, split_names
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.logic.calibration import DECIMALS
from icem_guard.reading.consent import Consent
from icem_guard.reading.consent.exchanges import Exchange
from icem_guard.reading.consent.values import leaves, plain, shown_as


def _arguments(written: Any) -> Any:
    if str(written).lower() in ("false", "no", "off"):
        raise Mistake("write `confirmed: true`, and put ~ before the concept in a rule.")
    return () if str(written).lower() in ("true", "yes", "on") else split_names(written)


class Confirmed(Concept):
    """The user's answer accepts what the agent has just proposed, and that is this call."""

    confirmed: Annotated[tuple[Exact, ...], BeforeValidator(_arguments, Literal[True] | str | list[str])] = (
        Field(description="true, or the arguments whose values the user must also have been shown.")
    )

    _read: Remembered[Consent]

    def load(self, loading: Loading) -> None:
        super().load(loading)
        model = loading.readers.consent
        self._read = Remembered(lambda texts: [model.read(Exchange(*json.loads(text))) for text in texts])

    def value(self, scope: Scope, use: Use) -> Value:
        called, proposal, answer = scope.meant("tool_call"), scope.proposal, scope.meant("input")
        if not (called and called.call and proposal and answer and answer.source.by_person):
            return Value(False, reason=phrase("not_proposed"))
        if not called.call.name:
            return unknown("its tool is not named")
        quotes = [Quote(part, (0, len(part.text))) for part in (proposal, answer)]
        try:
            said = answer.source.own_words
            exchange = Exchange(proposal.text, said, called.call.name, called.call.arguments).seen()
            (consent,) = self._read([json.dumps(exchange)])
        except ICEMError as error:
            return unknown(str(error).rstrip("."), *quotes)
        if (score := round(min(consent.accepts, consent.proposes), DECIMALS)) <= use.line:
            fault = "not_proposed" if consent.proposes <= use.line else "not_accepted"
            return Value(False, score, quotes, reason=phrase(fault))
        seen = [plain(text) for text in (exchange.proposal, exchange.answer) if self.confirmed]
        for name in self.confirmed:
            if (argument := argument_at(name, called.call.arguments)) is None:
                return unknown(f"the argument '{name}' is missing")
            if not all(any(shown_as(value, text) for text in seen) for _, value in leaves(argument)):
                return Value(False, 0.0, quotes, reason=phrase("not_shown", argument=name))
        return Value(True, score, quotes)

    def words(self, truth: bool) -> str:
        return f"the user has {'' if truth else 'not '}agreed to this call"

    @property
    def cost(self) -> int:
        return 2

    @property
    def stages(self) -> set[Stage]:
        return {"tool_call", "input", "reply"}

    def is_settled_by(self, scope: Scope, use: Use) -> bool:
        return bool(scope.proposal and scope.meant("input"))
