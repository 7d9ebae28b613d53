"""Judges every stage by a guard's rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from icem_guard.guard.actions import Action, Retry, Steer, strictness
from icem_guard.guard.audit import Record
from icem_guard.guard.concepts.base import StageConcept
from icem_guard.guard.concepts.facts import Given
from icem_guard.guard.definition import Definition, read_given
from icem_guard.guard.judge import Case, Decision, Judge
from icem_guard.guard.messages import Call
from icem_guard.guard.phrases import phrase, steering_note
from icem_guard.guard.rulings import Finding
from icem_guard.guard.scenes import Part, Scene, Stage
from icem_guard.guard.snapshots import snapshot
from icem_guard.guard.transcripts import Transcript, Transcripts
from icem_guard.guard.weighing import Weighing


@dataclass(frozen=True)
class RuleJudge(Judge):
    definition: Definition
    transcripts: Transcripts = field(default_factory=Transcripts)

    @property
    def has_lasting_memory(self) -> bool:
        return bool(self._ever)

    def actions_at(self, stage: Stage) -> list[Action]:
        return [rule.action for rule in self.definition.rules if rule.stage == stage]

    def watches(self, stage: Stage) -> bool:
        return bool(self.actions_at(stage)) or stage in self._ever.values()

    def holds_back(self, stage: Stage) -> bool:
        return not self.shadow and bool(self.actions_at(stage))

    def stopped_tool_text(self, text: str) -> str:
        # Exported to a log, a message loses its status. The word is what says that the call did not succeed.
        return text if text.startswith("Error") else phrase("stopped_tool", text=text)

    def decide(self, case: Case) -> Decision:
        given = self._given(case)
        weighing = Weighing(
            self.definition, _scene_of(case, self.transcripts.read(case.earlier)), given, case.tried.labels
        )
        left = [case.tried.left_to_do(rule.action) for rule in weighing.fired]
        ranked = sorted(zip(left, weighing.findings, strict=True), key=lambda pair: -strictness(pair[0]))
        action = ranked[0][0] if ranked else None
        winners = [(other, finding) for other, finding in ranked if type(other) is type(action)]
        if isinstance(action, Retry):
            told = (other.instruction for other, _ in winners if isinstance(other, Retry))
            action = replace(action, instruction=" ".join(dict.fromkeys(filter(None, told))) or None)
        steering = {
            str(finding.rule): steering_note(case.stage, finding.reason, other.instruction)
            for other, finding in ranked
            if isinstance(other, Steer)
        }
        # A draft that is written again was never said.
        was_said = case.stage != "reply" or not isinstance(action, Retry | Steer)
        lasting = [name for name, stage in self._ever.items() if stage == case.stage and was_said]
        memory = {self._ever_key(name): True for name in lasting if weighing.value(name).truth}
        record = record_of(self.definition, weighing, [finding for _, finding in ranked])
        if self.audit_text:
            record |= snapshot(self.definition, weighing, given) | {"retried": sorted(case.tried.labels)}
        return Decision(
            action,
            " ".join(finding.reason for _, finding in winners),
            record,
            memory,
            weighing.edits,
            steering,
            frozenset(finding.label for _, finding in winners),
        )

    def failure(self, case: Case, cause: str) -> Record:
        nothing: Record = {"label": None, "rule": None, "findings": [], "concepts": {}}
        return {**_where(self.definition, case.stage, case.call), **nothing, "reason": cause}

    @cached_property
    def _ever(self) -> dict[str, Stage]:
        return {
            name: concept.stage
            for name, concept in self.definition.concepts.items()
            if isinstance(concept, StageConcept) and concept.ever
        }

    def _ever_key(self, name: str) -> str:
        return f"ever/{self.definition.name}/{'shadow' if self.shadow else 'live'}/{name}"

    def _given(self, case: Case) -> dict[str, float]:
        concepts, context = self.definition.concepts, case.context
        said = {
            name: context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
            for name, concept in concepts.items()
            if isinstance(concept, Given)
        }
        remembered = {name: 1.0 for name in self._ever if self._ever_key(name) in case.memory}
        return read_given(said, concepts) | remembered


def _where(definition: Definition, stage: Stage, call: Call | None) -> Record:
    return {
        "guard": definition.name,
        "fingerprint": definition.fingerprint,
        "stage": stage,
        "tool": call and call.name,
    }


def record_of(definition: Definition, weighing: Weighing, findings: list[Finding]) -> Record:
    """`findings` has the strictest first. Their evidence is text, and so is left out."""
    kept, judged = {"label", "rule", "action", "unknown"}, weighing.scene.judged
    listed = [finding.model_dump(mode="json", include=kept) for finding in findings]
    return {
        **_where(definition, judged.stage, judged.call),
        "label": listed[0]["label"] if listed else None,
        "rule": listed[0]["rule"] if listed else None,
        "findings": listed,
        "concepts": weighing.scores(),
        "reason": None,
    }


def _scene_of(case: Case, messages: Transcript) -> Scene:
    place = len(messages)
    if case.stage == "tool_call":
        # Results of the calls beside it may be there already, after a pause. It does not see them.
        place = next((at for at in reversed(range(place)) if messages[at].role == "assistant"), place)
    return Scene(messages, Part(case.stage, place, case.text, case.call))
