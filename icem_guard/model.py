"""ICEM joins a reader, which finds concepts in a text, to a decider, which applies rules to them."""

import logging
from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, overload

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import choose_device, chunked, overlapped, token_budget
from icem_guard.compute.installation import require_full
from icem_guard.compute.progress import Progress, bars_or
from icem_guard.engines import Ray
from icem_guard.errors import ICEMError
from icem_guard.llms import LLMSource, names_chat_model
from icem_guard.logic.counterfactuals import find_counterfactual
from icem_guard.logic.decider import Decider
from icem_guard.logic.parts import AnnotatorSpec, Manifest, Parts, Regime
from icem_guard.logic.policy import Policy, PolicySource
from icem_guard.logic.readings import concept_settings
from icem_guard.logic.results import BookEntry, Counterfactual, Prediction
from icem_guard.logic.task import Task
from icem_guard.logic.texts import check_text
from icem_guard.nn.heads import DEFAULT_HEAD, HeadName
from icem_guard.nn.heads.base import Head
from icem_guard.reading.annotators import Annotator, load_annotator, reads_only_english
from icem_guard.reading.annotators.thresholds import scaling_from_examples
from icem_guard.reading.encoders import DEFAULT_ENCODER
from icem_guard.reading.policy_overlay import Overlay, policy_annotator
from icem_guard.reading.reader import Reader
from icem_guard.saved.export import can_export
from icem_guard.saved.folders import export_in, read_model, write_model
from icem_guard.saved.loading import load_networks
from icem_guard.saved.local_models import check_local_encoder, with_encoder_at
from icem_guard.saved.locations import locate
from icem_guard.tables.labelled import DataSource, Examples, PoolSource, read_examples, read_pool

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 512
_TOKENS_IN_A_TEXT = 32


class ICEM:
    """Make one with `load`, `train` or `from_task`. It never changes, and threads may share it."""

    def __init__(
        self,
        parts: Parts,
        reader: Reader,
        decider: Decider,
        device: str,
        export: Path | None = None,
        annotator: Annotator | None = None,
    ) -> None:
        self._parts, self._device, self._export = parts, device, export
        if annotator is None and decider.policy.concepts:
            annotator = policy_annotator(decider.policy, device)
        # For this package's own use: none of the three is part of the public interface.
        self.reader, self.decider = reader, decider
        self.overlay = Overlay(reader, decider.task, decider.policy, annotator)

    @classmethod
    def load(
        cls,
        source: str | PathLike[str],
        policy: PolicySource | None = None,
        *,
        device: str | None = None,
        annotator: "LLMSource | None" = None,
        encoder: str | PathLike[str] | None = None,
        revision: str | None = None,
    ) -> "ICEM":
        """Open a shipped model, a folder or a Hugging Face repository. `policy` replaces a saved one.

        `revision`, or `name@revision`, is a repository's branch, tag or commit. `encoder` is the folder
        that a local encoder has moved to.
        """
        parts, saved_policy, export = read_model(locate(source, revision))
        if export is None and can_export(parts):
            way_round = f"run `icem-guard export {source} --out DIR`, or export the guard that uses it"
            require_full("A model that is not exported", f"{way_round}, and load DIR here")
        parts = parts if encoder is None else with_encoder_at(parts, encoder)
        chosen = saved_policy if policy is None else policy
        checked = None if chosen is None else Policy.load(chosen, parts.task)
        if checked and saved_policy and policy is not None:
            _warn_of_lost_pins(saved_policy, checked, parts.task)
        device = choose_device(device or ("cpu" if export else None))
        spec, loaded = parts.manifest.annotator, None
        if annotator is not None:
            if spec is None and not (checked and checked.concepts):
                raise ICEMError(f"'{source}' finds concepts by itself, so it takes no annotator.")
            loaded = load_annotator(annotator, device)
        elif spec is not None:
            if not spec.id:
                raise ICEMError(f"'{source}' was made with a chat model object. Pass it again as annotator=.")
            if names_chat_model(spec.source):
                raise ICEMError(
                    f"'{source}' would send your texts to {spec.source}. Pass it as annotator= to agree."
                )
            if spec.local and not Path(spec.source).exists():
                raise ICEMError(f"This model's annotator is not at {spec.source}. Pass it as annotator=.")
            loaded = load_annotator(spec.source, device, spec.revision)
        return cls._assemble(parts, loaded, checked, device, export if device == "cpu" else None)

    @classmethod
    def train(
        cls,
        task: Task | str | PathLike[str],
        data: "DataSource | None" = None,
        *,
        unlabelled: "PoolSource | None" = None,
        validation: "DataSource | None" = None,
        head: HeadName = DEFAULT_HEAD,
        regime: Regime | None = None,
        encoder: str = DEFAULT_ENCODER,
        tune: bool | None = None,
        in_context: bool | None = None,
        quantise: bool = True,
        annotator: "LLMSource | None" = None,
        max_annotate: int | None = None,
        epochs: int | None = None,
        seed: int = 0,
        device: str | None = None,
        engine: Ray | None = None,
        text_column: str | None = None,
        label_column: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> "ICEM":
        """Learn a task from labelled texts, unlabelled ones, or both. docs/training.md has the choices."""
        require_full("Training")
        task = Task.load(task)
        if data is None and unlabelled is None:
            raise ICEMError("Give labelled rows (--data), unlabelled ones (--unlabelled), or both.")
        read = partial(
            read_examples, task=task, text_column=text_column, label_column=label_column, encoding=encoding
        )
        examples = Examples.unlabelled([], task) if data is None else read(data)
        held_out = None if validation is None else read(validation)
        pool = [] if unlabelled is None else read_pool(unlabelled, task, text_column, encoding)
        from icem_guard.training.pipeline import Training
        from icem_guard.training.settings import Settings

        settings = Settings(
            head=head,
            regime=regime,
            encoder=encoder,
            tune=tune,
            in_context=in_context,
            quantise=quantise,
            max_annotate=max_annotate,
            epochs=epochs,
            seed=seed,
            engine=engine,
        )
        device = choose_device(device)
        with bars_or(progress) as report:
            parts, kept = Training(task, settings, annotator, device, report).run(examples, pool, held_out)
        return cls._assemble(parts, kept, None, device)

    @classmethod
    def from_task(
        cls,
        task: Task | str | PathLike[str],
        policy: PolicySource | None = None,
        *,
        annotator: "LLMSource | None" = None,
        device: str | None = None,
    ) -> "ICEM":
        """Run a policy's pinned rules over an annotator's concepts, with no training."""
        task = Task.load(task)
        checked = Policy() if policy is None else Policy.load(policy, task)
        if task.labels and not checked.pin:
            raise ICEMError(
                "With no training there are no learned rules, so give a policy that pins at least one."
            )
        device = choose_device(device)
        loaded = policy_annotator(checked, device) if annotator is None else load_annotator(annotator, device)
        manifest = Manifest(
            annotator=loaded.spec,
            concepts=scaling_from_examples(loaded, task),
            english_only=reads_only_english(loaded),
        )
        return cls._assemble(Parts(task, manifest, {}), loaded, checked, device)

    @classmethod
    def _assemble(
        cls,
        parts: Parts,
        annotator: Annotator | None,
        policy: Policy | None,
        device: str,
        export: Path | None = None,
    ) -> "ICEM":
        if export is None:
            check_local_encoder(parts)
        reader, head = load_networks(parts, annotator if parts.manifest.annotator else None, device, export)
        return cls(parts, reader, Decider(parts, head, policy), device, export, annotator)

    @property
    def task(self) -> Task:
        """With any concepts that the policy adds."""
        return self.decider.task

    @property
    def policy(self) -> Policy:
        return self.decider.policy

    @property
    def head(self) -> HeadName | None:
        """None for a model made by `from_task`."""
        network = self._parts.manifest.network
        return network.head if network else None

    @property
    def fingerprint(self) -> str:
        return self.decider.fingerprint

    @property
    def scores(self) -> dict[str, float]:
        """As measured on validation data when training ended, with no policy."""
        return dict(self._parts.manifest.scores)

    def rules(self) -> list[BookEntry]:
        """The pinned rules in order, then the learned book, then what the policy bans from it."""
        return self.decider.entries()

    def with_policy(self, policy: PolicySource | None, *, annotator: "LLMSource | None" = None) -> "ICEM":
        """The same weights under another policy. Nothing is loaded again.

        `annotator` reads the concepts that the policy adds, in place of the policy's or the default one.
        """
        checked = None if policy is None else Policy.load(policy, self._parts.task)
        decider, loaded = Decider(self._parts, self.decider.head, checked), self.overlay.annotator
        if annotator is not None:
            if self.reader.annotator:
                raise ICEMError("This model's own annotator reads added concepts too. Leave out annotator=.")
            loaded = load_annotator(annotator, self._device)
        elif decider.policy.annotator != self.policy.annotator and not self.reader.annotator:
            loaded = None
        return type(self)(self._parts, self.reader, decider, self._device, self._export, loaded)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, text: str, *, concepts: Mapping[str, float] | None = None, evidence: bool = False
    ) -> Prediction: ...

    @overload
    def predict(
        self, text: Iterable[str], *, concepts: Mapping[str, float] | None = None, evidence: bool = False
    ) -> list[Prediction]: ...

    def predict(
        self,
        text: str | Iterable[str],
        *,
        concepts: Mapping[str, float] | None = None,
        evidence: bool = False,
    ) -> Prediction | list[Prediction]:
        """Decide on a text, or on each of several. `concepts` overrides what the model finds."""
        settings = concept_settings(self.task, concepts)
        is_table = isinstance(text, Mapping) or hasattr(text, "columns")
        if is_table or isinstance(text, str | bytes) or not isinstance(text, Iterable):
            return self._predict([check_text(text)], settings, evidence)[0]
        texts = [check_text(item, f"The text at index {index}") for index, item in enumerate(text)]
        run = partial(self._predict, settings=settings, evidence=evidence)
        chunks = list(chunked(texts, max(_TEXTS_AT_ONCE, token_budget(self._device) // _TOKENS_IN_A_TEXT)))
        on_a_card = self._device != "cpu" and self.overlay.annotator is None
        return [
            made for chunk in (overlapped(run, chunks) if on_a_card else map(run, chunks)) for made in chunk
        ]

    def counterfactual(
        self, text: str, *, concepts: Mapping[str, float] | None = None
    ) -> Counterfactual | None:
        """The fewest concept changes that give another label, and that prediction. None if no change does."""
        settings = concept_settings(self.task, concepts)
        return find_counterfactual(
            self.decider, self.overlay.read([check_text(text)]).with_concepts(settings)
        )

    def learn(
        self,
        corrections: DataSource,
        *,
        validation: "DataSource | None" = None,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> "ICEM":
        """A new model that has continued training on corrected rows. It keeps this one's policy."""
        require_full("Training")
        if not isinstance(head := self.decider.head, Head):
            raise ICEMError(
                "This model was never trained, so it cannot continue. Edit its policy, or train one."
            )
        rows, annotator = read_examples(corrections, self.task), self.overlay.annotator
        held_out = None if validation is None else read_examples(validation, self.task)
        from icem_guard.training.corrections import Correcting, with_examples

        policy = with_examples(self.policy, rows)
        with bars_or(progress) as report:
            learned = Correcting(self.reader, head, policy, annotator, rows, report).learn(held_out, seed)
        reader = type(self.reader)(learned, self.reader.annotator, self.reader.encoder)
        decider = Decider(learned, type(head)(learned), policy)
        return type(self)(learned, reader, decider, self._device, self._export, annotator)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model and its policy. Only a folder that is itself a saved model is replaced."""
        write_model(self._parts, self.policy, Path(folder).expanduser())

    def export(self, folder: str | PathLike[str]) -> None:
        """Save with ONNX graphs inside. That folder loads with no download, and predicts without torch."""
        loaded_from = self._export.parent if self._export else None
        write_model(self._parts, self.policy, Path(folder).expanduser(), export=True, loaded_from=loaded_from)
        if self.policy.concepts:
            logger.warning(
                "The policy adds %s, so the export still loads an annotator, which is not in its folder. "
                "To do without one, put the concept in the task and train.",
                ", ".join(self.policy.concepts),
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the weights and the policy. Pretrained models are loaded again by name."""
        spec = self.overlay.annotator.spec if self.overlay.annotator else None
        if spec is not None and not spec.id:
            raise ICEMError("A chat model object cannot be pickled. Name the annotator as provider:model.")
        return self._unpickled, (self._parts, spec, self.policy, self._device, self._export)

    @classmethod
    def _unpickled(
        cls, parts: Parts, spec: AnnotatorSpec | None, policy: Policy, device: str, export: Path | None
    ) -> "ICEM":
        device = choose_device(device)
        annotator = load_annotator(spec.source, device, spec.revision) if spec else None
        # On another machine, or at a later time, the export may be gone or hold another model.
        return cls._assemble(parts, annotator, policy, device, export and export_in(export.parent, parts))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"ICEM(task={self.task.name!r}, head={self.head!r}, fingerprint={self.fingerprint!r})"

    def _predict(self, texts: list[str], settings: Array, evidence: bool) -> list[Prediction]:
        own, encoded = self.reader.read_encoded(texts)
        reading = self.overlay.shifted(self.overlay.extended(texts, own))
        made = self.decider.decide(reading.with_concepts(settings))
        return self.overlay.with_evidence(texts, reading.scores, made, encoded) if evidence else made


def _warn_of_lost_pins(saved: Path, given: Policy, task: Task) -> None:
    try:
        lost = [pin for pin in Policy.load(saved, task).pin if pin not in given.pin]
    except ICEMError:
        return  # Giving another is the way round a saved policy that no longer loads.
    if lost:
        logger.warning("Your policy replaces %s, and leaves out its pins: %s.", saved, "; ".join(lost))


ModelSource: TypeAlias = ICEM | str | PathLike[str]


def as_model(source: ModelSource) -> ICEM:
    return source if isinstance(source, ICEM) else ICEM.load(source)
