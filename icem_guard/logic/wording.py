"""Rules, literals and shares in plain words."""

from collections.abc import Sequence

from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.task import Task


def clause(statement: str) -> str:
    """A sentence as part of a longer one: `The food was good.` gives `the food was good`."""
    words = statement.strip().rstrip(".")
    first = words.split(" ")[0]
    keeps_capital = first == "I" or first.startswith("I'") or first[1:] != first[1:].lower()
    return words if keeps_capital else words[:1].lower() + words[1:]


def spoken(name: str) -> str:
    return name.replace("_", " ")


def graded(words: str, value: bool, threshold: float) -> str:
    """A clause with its grade, which is never a number."""
    sure = "certain" if threshold > 0.9 else "clear"
    if value:
        return f"it is {sure if threshold > TRUE_ABOVE else 'possible'} that {words}"
    if threshold < TRUE_ABOVE:
        return f"there is {'no' if threshold < 0.1 else 'little'} sign that {words}"
    return f"it is not {sure} that {words}"


def literal_in_words(task: Task, name: str, value: bool, threshold: float | None = None) -> str:
    """A false concept mostly means silence, so only the task's own `when_false` may claim the opposite."""
    concept = task.concepts[name]
    if threshold is not None:
        return graded(clause(concept.statement), value, threshold)
    if value:
        return clause(concept.statement)
    if concept.when_false:
        return clause(concept.when_false)
    return f"the {spoken(task.input)} does not say that {clause(concept.statement)}"


def rule_in_words(task: Task, rule: Rule) -> str:
    conditions = " and ".join(
        literal_in_words(task, name, value, rule.thresholds.get(name))
        for name, value in rule.literals.items()
    )
    return f"If {conditions}, the label is {spoken(rule.label)}."


def why_not(prediction: Prediction, label: str | None, concepts: Sequence[float]) -> str | None:
    """Why a corrected text is still wrong, if it is. NaN is a concept that the person left alone."""
    if label not in (None, prediction.label):
        if prediction.reason:
            return prediction.reason
        if prediction.source == "pinned":
            return f"The pin \"{prediction.rule}\" gives it '{prediction.label}'."
        basis = prediction.rule or prediction.equation
        return f'It is too like texts that "{basis}" gets right. Add a concept that tells them apart.'
    misread = [
        name
        for (name, found), wanted in zip(prediction.concepts.items(), concepts, strict=True)
        if wanted >= 0 and (wanted > TRUE_ABOVE) != (found > TRUE_ABOVE)
    ]
    return (
        f"It still misreads {', '.join(misread)}. Reword the statement, or correct more such rows."
        if misread
        else None
    )


def percent(share: float | None, decimals: int = 1, blank: str = "–") -> str:
    return blank if share is None else f"{share:.{decimals}%}"


def printable(text: str, blot: str = " ") -> str:
    """Users' text on one line, with no control character left to drive a terminal."""
    return "".join(character if character.isprintable() else blot for character in text)
