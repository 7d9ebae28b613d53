"""What there is to explain about one text: its label, and the reasons that the rule gives for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from icem_guard.logic.results import Check, Equation, Prediction, Reason, Verdict
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.task import Task
from icem_guard.logic.wording import clause, literal_in_words, spoken

_LEADING_TERMS = 3
_AROUND_A_QUOTE = 150
_OPENING = 600


@dataclass(frozen=True)
class Point:
    """One thing to write about. Concepts that rest on the same quote make one point."""

    concepts: tuple[str, ...]
    statement: str
    guidance: str
    quote: str | None


@dataclass(frozen=True)
class Brief:
    task: Task
    text: str
    prediction: Prediction
    label: str | None
    rule: Rule | None
    bypassed: bool
    reasons: list[Reason]
    # Where a person's rule or concept value departs from what the model finds in the text.
    caveats: list[str]
    overruled: Mapping[str, bool]
    # The concepts with `always` that the model found, and that its own rule does not cite.
    standing: list[Reason]
    reduced: bool = False

    @classmethod
    def of(
        cls,
        task: Task,
        text: str,
        prediction: Prediction,
        given_rule: Rule | None,
        overruled: Mapping[str, bool],
    ) -> "Brief":
        """`prediction` carries evidence. `overruled` is what a person set against the model."""
        rule = given_rule or prediction.rule
        literals = rule.literals if rule else _leading_terms(prediction.equation, prediction.concepts)
        if not task.labels:
            literals = {name: True for name, score in prediction.concepts.items() if score > TRUE_ABOVE}
        spans, grades = prediction.evidence or {}, rule.thresholds if rule else {}
        reasons, caveats = [], []
        for name, value in literals.items():
            span = spans.get(name)
            agreed = (prediction.concepts[name] > (rule.line(name) if rule else TRUE_ABOVE)) == value
            quote = text[span[0] : span[1]] if span else None
            reasons.append(
                Reason(concept=name, value=value, quote=quote, supported=agreed and name not in overruled)
            )
            claim, subject = clause(task.concepts[name].statement), spoken(task.input)
            if not agreed and name in overruled:
                caveats.append(f"The rule goes against a person's setting of whether {claim}.")
            elif name in overruled:
                caveats.append(
                    f"A person set it as {str(value).lower()} that {claim}, though the model finds otherwise."
                )
            elif not agreed and (value or name in grades):
                need = literal_in_words(task, name, value, grades.get(name))
                caveats.append(
                    f"The rule assumes that {need}, which the model does not find in the {subject}."
                )
            elif not agreed:
                caveats.append(f"The rule does not hold here: the {subject} does say that {claim}.")
        label = rule.label if rule else prediction.label
        standing = [
            Reason(concept=name, value=True, quote=text[start:end], supported=True)
            for name, (start, end) in spans.items()
            if task.concepts[name].always and not literals.get(name) and given_rule is None
        ]
        bypassed = given_rule is not None
        return cls(task, text, prediction, label, rule, bypassed, reasons, caveats, overruled, standing)

    @property
    def quoted(self) -> list[Reason]:
        """The rule's true concepts that the text bears out. One that is only possible has no quote."""
        return [reason for reason in self.reasons if reason.value and reason.supported and reason.quote]

    @property
    def rule_for_prompt(self) -> str:
        """An LLM would repeat a threshold's number, so a graded literal is in words."""
        if (rule := self.rule) is None:
            return str(self.prediction.equation or self.label)
        terms = [
            f"({self._in_words(one)})" if one.concept in rule.thresholds else rule.spelled(one.concept)
            for one in self.reasons
        ]
        return f"{' & '.join(terms)} => {rule.label}"

    def _in_words(self, reason: Reason) -> str:
        threshold = self.rule.thresholds.get(reason.concept) if self.rule else None
        return literal_in_words(self.task, reason.concept, reason.value, threshold)

    @property
    def to_answer(self) -> list[Reason]:
        """In the task's order, so that its author chooses what a reply opens with."""
        reasons = {one.concept: one for one in (*self.reasons, *self.standing) if one.value}
        return [reasons[name] for name in self.task.concepts if name in reasons]

    def points(self, reasons: Sequence[Reason]) -> list[Point]:
        groups: dict[tuple[str | None, str | None], list[str]] = {}
        for reason in reasons:
            quote = reason.quote if reason.supported else None
            # One clause may both praise and fault, and those take a sentence each.
            side = self.task.supported_label(reason.concept) if quote else reason.concept
            groups.setdefault((quote, side), []).append(reason.concept)
        points = []
        for (quote, _), names in groups.items():
            concepts = [self.task.concepts[name] for name in names]
            statement = " ".join(concept.statement for concept in concepts)
            guidance = " ".join(concept.guidance for concept in concepts if concept.guidance)
            points.append(Point(tuple(names), statement, guidance, quote))
        return points

    def claim(self, reason: Reason) -> str:
        return clause(self.task.concepts[reason.concept].statement)

    def is_concession(self, reason: Reason) -> bool:
        return self.task.points_against(reason.concept, reason.value, self.label or "")

    def reduce(self) -> "Brief":
        """Keeps only the passages around the evidence, or the opening if there is none."""
        evidence = self.prediction.evidence or {}
        spans = sorted({evidence[reason.concept] for reason in self.reasons if reason.concept in evidence})
        passages = [
            self.text[max(0, start - _AROUND_A_QUOTE) : end + _AROUND_A_QUOTE] for start, end in spans
        ]
        return replace(self, text=" […] ".join(passages) or self.text[:_OPENING], reduced=True)

    def conclusion(self) -> str:
        """Follows the LLM's reasons. We write it, because a small LLM words a concession as support."""
        decider = "rule" if self.rule else "equation"
        conceded = [self.claim(reason) for reason in self.quoted if self.is_concession(reason)]
        if conceded and len(conceded) == len(self.quoted):
            suggested = {str(self.task.supported_label(reason.concept)) for reason in self.quoted}
            return (
                f"That would suggest {' or '.join(map(spoken, sorted(suggested)))}, "
                f"but the {decider} gives the label {spoken(str(self.label))}."
            )
        although = f", even though {' and '.join(conceded)}" if conceded else ""
        return f"By the {decider}, that gives the label {spoken(str(self.label))}{although}."

    def plain_explanation(self) -> str:
        """Built from the rule and its quotes alone."""
        points = [f'the model finds that {self.claim(reason)} ("{reason.quote}")' for reason in self.quoted]
        if not self.task.labels:
            found = ", and ".join(points) or "the model finds no concept"
            return f"{found[0].upper()}{found[1:]}. {self.prediction.reason}"
        if self.label is None:
            return f"No decision. {self.prediction.reason}"
        if not self.reasons:
            return (
                self.prediction.reason
                or f"No concept weighs in: the equation's bias gives {spoken(self.label)}."
            )
        supported = [reason for reason in self.reasons if reason.supported]
        points += [self._in_words(reason) for reason in supported if reason not in self.quoted]
        outcome = f"the {'rule' if self.rule else 'equation'} gives the label {spoken(self.label)}."
        link = "but" if all(map(self.is_concession, self.quoted or supported)) else "so"
        sentence = f"{', and '.join(points)}, {link} {outcome}" if points else outcome
        return sentence[0].upper() + sentence[1:]

    def verdict(
        self, explanation: str, checks: Sequence[Check] = (), fell_back: bool = False, final: bool = True
    ) -> Verdict:
        if final and (unsupported := [reason.concept for reason in self.reasons if not reason.supported]):
            details = [
                f"A person set {name} against the model."
                if name in self.overruled
                else f"The model does not find {name} in the text as the rule has it."
                for name in unsupported
            ]
            checks = [*checks, Check(name="supported", passed=False, detail=" ".join(details))]
        notes = ["A person's rule gave the label, and not the model."] if self.bypassed else []
        if self.reduced:
            notes.append(
                "The text was too long for the LLM, which read only the passages that bear on the rule."
            )
        return Verdict(
            label=self.label,
            rule=self.rule,
            # The caveats are ours to add: no LLM is trusted to own up to them.
            explanation=" ".join([explanation, *self.caveats]) if explanation else "",
            reasons=self.reasons,
            bypassed=self.bypassed,
            notes=[*notes, *self.caveats],
            prediction=self.prediction,
            checks=list(checks),
            fell_back=fell_back,
            final=final,
        )


def _leading_terms(equation: Equation | None, concepts: Mapping[str, float]) -> dict[str, bool]:
    """The true concepts that add most to the label's score."""
    if equation is None:
        return {}
    shares = {
        name: weight * concepts[name]
        for name, weight in equation.weights.items()
        if concepts[name] > TRUE_ABOVE
    }
    leading = sorted(shares, key=shares.__getitem__, reverse=True)[:_LEADING_TERMS]
    return {name: True for name in leading if shares[name] > 0 and shares[name] >= shares[leading[0]] / 4}
