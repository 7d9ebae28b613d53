"""An ICEM behind LangChain's interface for classifiers."""

from collections.abc import Collection, Mapping, Sequence

from langchain_core.decisions import (
    Answer,
    BaseDecisionModel,
    Choice,
    ChoiceAnswer,
    ClassifierResponse,
    Noul,
    NoulAnswer,
    Question,
    Score,
    ScoreAnswer,
    State,
)
from langchain_core.messages import BaseMessage
from pydantic import PrivateAttr

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.texts import call_pieces, joined, value_pieces
from icem_guard.langchain.messages import message_text
from icem_guard.logic.names import find_name
from icem_guard.logic.results import Prediction
from icem_guard.model import ICEM, ModelSource, as_model

# Callers compare with a half or take the likeliest option, and either must agree with the rule that decided.
_LEAST_CHANCE = 0.51


class ICEMDecisionModel(BaseDecisionModel):
    """An ICEM follows no instructions, so each question has to name its task's labels or concepts.

    Args:
        model: An ICEM, or a name or folder that `ICEM.load` takes.
        yes: The labels that mean yes, for a yes-or-no question that names no label or concept.
        fallback: The option to choose when the model gives no label, or one that is not on offer.
    """

    yes: tuple[str, ...] = ()
    fallback: str | None = None

    _icem: ICEM = PrivateAttr()

    def __init__(
        self, model: ModelSource, *, yes: str | Collection[str] = (), fallback: str | None = None
    ) -> None:
        icem = as_model(model)
        labels = [
            icem.task.match_label(str(label), "in 'yes'")
            for label in ([yes] if isinstance(yes, str) else yes)
        ]
        super().__init__(model=f"{icem.task.name}@{icem.fingerprint}", yes=labels, fallback=fallback)
        self._icem = icem

    @property
    def _provider(self) -> str:
        return "icem_guard"

    def _classify(self, state: State, questions: dict[str, Question]) -> ClassifierResponse:
        text = _text_of(state)
        prediction = self._icem.predict(text) if text.strip() else None
        answers = {key: self._answer(key, question, prediction) for key, question in questions.items()}
        return ClassifierResponse(model=self.model, answers=answers)

    def _answer(self, key: str, question: Question, prediction: Prediction | None) -> Answer:
        if isinstance(question, Noul):
            return NoulAnswer(type="noul", noul=self._chance_of_yes(key, question, prediction))
        if isinstance(question, Choice):
            options = list(question.criteria)
            chances, confidence = self._spread(key, options, prediction)
            return ChoiceAnswer(
                type="choice",
                choice=options[chances.index(max(chances))],
                probabilities=dict(zip(options, chances, strict=True)),
                confidence=confidence,
            )
        if isinstance(question, Score):
            chances, confidence = self._spread(key, [str(level) for level in question.criteria], prediction)
            return ScoreAnswer(
                type="score",
                score=sum(level * chance for level, chance in enumerate(chances)),
                legend=dict(enumerate(question.criteria)),
                probabilities=dict(enumerate(chances)),
                confidence=confidence,
            )
        raise ICEMError(
            f"An ICEM answers Noul, Choice and Score questions, and '{key}' is a {type(question).__name__}."
        )

    def _chance_of_yes(self, key: str, question: Noul, prediction: Prediction | None) -> float:
        task = self._icem.task
        stated = {concept.statement: name for name, concept in task.concepts.items()}
        for typed in (key, str(question.instructions)):
            if concept := find_name(typed, task.concepts) or stated.get(typed):
                return prediction.concepts[concept] if prediction else 0.5
            if label := find_name(typed, task.labels):
                return self._chance_of([label], prediction)
        if not self.yes:
            raise ICEMError(
                f"The question '{key}' names no concept or label of the task '{task.name}'. "
                f"Rename it, or say which labels mean yes: yes=[...], from {', '.join(task.labels)}."
            )
        return self._chance_of(self.yes, prediction)

    def _chance_of(self, labels: Collection[str], prediction: Prediction | None) -> float:
        if prediction is None or prediction.label is None:
            return 0.5
        every, sure = self._icem.task.labels, max(prediction.confidence, _LEAST_CHANCE)
        rest = (1 - sure) / (len(every) - 1)
        return min(
            1.0, sum(sure if label == prediction.label else rest for label in every if label in labels)
        )

    def _spread(
        self, key: str, options: Sequence[str], prediction: Prediction | None
    ) -> tuple[list[float], float]:
        """Each option's chance, and the confidence. What the chosen one leaves is shared evenly."""
        task = self._icem.task
        for option in options:
            if option != self.fallback:
                task.match_label(option, f"among the options of '{key}'")
        label = prediction.label if prediction else None
        chosen = find_name(label, options) if label else None
        confidence = prediction.confidence if prediction and chosen else 0.0
        chosen = chosen or self.fallback
        if chosen not in options:
            found = f"the label '{label}'" if label else "no label"
            raise ICEMError(
                f"The model gave {found}, so it cannot answer '{key}'. Name one option as fallback=."
            )
        sure = max(confidence, _LEAST_CHANCE) if len(options) > 1 else 1.0
        return [
            sure if option == chosen else (1 - sure) / (len(options) - 1) for option in options
        ], confidence


def _text_of(state: State) -> str:
    # AutoModeMiddleware asks about one call, and sends thirty messages along that would drown it.
    call = state.get("tool_call") if isinstance(state, Mapping) else None
    if isinstance(call, Mapping) and {"name", "args"} <= call.keys():
        return joined(call_pieces(str(call["name"]), call["args"], _spelled))
    return joined(value_pieces(state, spell=_spelled))


def _spelled(value: object) -> str:
    return message_text(value) if isinstance(value, BaseMessage) else str(value)
