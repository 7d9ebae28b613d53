"""Ordered lists that need no training."""

from icem_guard import ICEM, Policy, Task
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.decider import Decider
from icem_guard.logic.parts import EncoderSpec, Manifest, Network, Parts
from icem_guard.nn.heads.rulebook import OrderedList


def list_parts(task, book, **fields):
    encoder = EncoderSpec(kind="sentence", id="none", revision=None, window=64)
    network = Network(head="rulebook", encoder=encoder, labels=Scaling.identity(len(task.labels)))
    manifest = Manifest(network=network, concepts=Scaling.identity(len(task.concepts)), book=book, **fields)
    return Parts(task, manifest, {})


def list_decider(parts, **policy):
    return Decider(parts, OrderedList(parts), Policy.load(policy, parts.task))


def with_list(model, book, **task_fields):
    """The model's reader under this list, and perhaps other labels."""
    concepts = {name: concept.statement for name, concept in model.task.concepts.items()}
    parts = list_parts(Task(**{**dict(model.task), "concepts": concepts, **task_fields}), book)
    return ICEM(parts, model.reader, list_decider(parts), "cpu")
