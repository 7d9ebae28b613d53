"""What can make a guard's concept true. To add a kind, write its class and name it in `KINDS`."""

from typing import Annotated, Any, Union

from pydantic import PlainValidator

from icem_guard.guard.concepts.any_of import AnyOf
from icem_guard.guard.concepts.base import Concept
from icem_guard.guard.concepts.confirmed import Confirmed
from icem_guard.guard.concepts.expr import Expr
from icem_guard.guard.concepts.given import GivenConcept
from icem_guard.guard.concepts.model import ModelConcept
from icem_guard.guard.concepts.pattern import Pattern
from icem_guard.guard.concepts.pii import PII
from icem_guard.guard.concepts.statement import Statement
from icem_guard.guard.concepts.succeeded import Succeeded
from icem_guard.guard.concepts.tool import Tool
from icem_guard.guard.definition.fields import Mistake, refuse_unknown

# A concept is of the first kind whose key it has.
KINDS: dict[str, type[Concept]] = {
    "model": ModelConcept,
    "statement": Statement,
    "pattern": Pattern,
    "pii": PII,
    "confirmed": Confirmed,
    "tool": Tool,
    "succeeded": Succeeded,
    "given": GivenConcept,
    "expr": Expr,
    "any": AnyOf,
}


def _of_its_kind(fields: Any) -> Concept:
    if not isinstance(fields, dict):
        raise Mistake("write a concept like this: {of: reply, statement: The agent apologises.}")
    refuse_unknown(fields, dict.fromkeys(key for kind in KINDS.values() for key in kind.model_fields))
    name = next((key for key in KINDS if key in fields), None)
    if name is None:
        raise Mistake(f"a concept needs one of these keys: {', '.join(KINDS)}.")
    for key in fields:
        if key not in KINDS[name].model_fields:
            mend = "Remove it, or make two concepts and join them with & in a rule."
            raise Mistake(f"`{key}` does not go with `{name}`. {mend}", key)
    return KINDS[name].model_validate(fields)


_ANY_KIND: Any = Union[*KINDS.values()]
WrittenConcept = Annotated[Concept, PlainValidator(_of_its_kind, json_schema_input_type=_ANY_KIND)]
