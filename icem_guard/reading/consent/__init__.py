"""Reads whether a user has agreed to a tool call."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.compute.caches import HASHES_FILE, cached_folder, digest
from icem_guard.compute.devices import pad
from icem_guard.compute.graphs import GRAPH_VERSION, export_graph, onnx_graph
from icem_guard.compute.hashes import file_hash, first_changed
from icem_guard.compute.hub import fetch, loading
from icem_guard.compute.installation import require_full
from icem_guard.compute.resources import MODELS
from icem_guard.errors import ICEMError
from icem_guard.reading.consent.exchanges import Encoded, Exchange, encode
from icem_guard.reading.consent.values import names_a_rival, names_another_sum
from icem_guard.reading.encoders import PINNED_ENCODER
from icem_guard.reading.language import english_share, is_foreign
from icem_guard.reading.spans import plain_tokenizer

WEIGHTS = MODELS / "consent" / "weights.safetensors"
# Raise it when `encode` changes, since an export of earlier weights would be given other tokens.
_FORMAT_VERSION = 1
_GRAPH_FILE, _TOKENIZER_FILE, _ABOUT_FILE = "consent.onnx", "tokenizer.json", "consent.json"


class Consent(NamedTuple):
    accepts: float  # that the answer agrees, with no change or condition
    proposes: float  # that the agent asked for a go-ahead, and for this call


class ConsentModel:
    """It reads one short exchange at a time, so it runs on the CPU everywhere."""

    def __init__(self, export: Path | None = None) -> None:
        self.folder = _checked(export) if export else _exported()
        self.identity: str = json.loads((self.folder / _ABOUT_FILE).read_bytes())["identity"]
        self._graph, self._tokenizer = onnx_graph(self.folder / _GRAPH_FILE), tokenizer_of(self.folder)

    def read(self, exchange: Exchange) -> Consent:
        """Its texts are as `seen` gives them."""
        if not (exchange.proposal and exchange.answer):
            return Consent(0.0, float(bool(exchange.proposal)))
        if any(map(is_foreign, exchange.answer.splitlines())) or english_share(exchange.proposal) < 0.5:
            raise ICEMError("the text is in a language that its model cannot read")
        (logits,) = self._graph(*network_inputs([encode(exchange.in_focus(), self._tokenizer)]))[0]
        accepts, proposes = sigmoid(logits).tolist()
        clashes = (test(exchange.proposal, exchange.arguments) for test in (names_a_rival, names_another_sum))
        return Consent(accepts, 0.0 if any(clashes) else proposes)


def network_inputs(rows: Sequence[Encoded]) -> tuple[Array, Array, Array]:
    return *pad([row.tokens for row in rows]), pad([row.marks for row in rows])[0]


def tokenizer_of(folder: Path) -> Tokenizer:
    return plain_tokenizer((folder / _TOKENIZER_FILE).read_text(encoding="utf-8"))


def _checked(export: Path) -> Path:
    try:
        damaged = first_changed(export, json.loads((export / HASHES_FILE).read_bytes()))
    except (OSError, ValueError):
        damaged = export / HASHES_FILE
    if damaged:
        raise ICEMError(
            f"{damaged} is damaged or missing. Restore it from a copy, or export the guard again."
        )
    if json.loads((export / _ABOUT_FILE).read_bytes())["format_version"] > _FORMAT_VERSION:
        raise ICEMError(f"{export} was written by a later release. Upgrade icem-guard.")
    return export


def _exported() -> Path:
    """The cached folder with the shipped model as ONNX, its adapter merged in."""
    require_full("A `confirmed` concept", "run `icem-guard export GUARD --out DIR`, and load DIR here")
    about = {"format_version": _FORMAT_VERSION, "identity": digest(PINNED_ENCODER, file_hash(WEIGHTS))}

    def build(folder: Path) -> None:
        from safetensors.torch import load_file

        from icem_guard.reading.consent.network import ConsentNetwork

        source = fetch(PINNED_ENCODER)
        tokenizer = tokenizer_of(source.folder)
        rows = [encode(Exchange("Shall I?", answer, "go", {}), tokenizer) for answer in ("No", "Yes, do.")]
        examples = dict(zip(("tokens", "mask", "marks"), network_inputs(rows), strict=True))
        with loading(source, "the consent model"):
            network = ConsentNetwork(source.folder)
            network.load_state_dict(network.state_dict() | load_file(WEIGHTS))
            network.merge_adapter()
            export_graph(network, examples, 2, folder / _GRAPH_FILE)
        (folder / _TOKENIZER_FILE).write_text(tokenizer.to_str(), encoding="utf-8")
        (folder / _ABOUT_FILE).write_text(json.dumps(about), encoding="utf-8")

    return cached_folder("consent", digest(GRAPH_VERSION, about), build)
