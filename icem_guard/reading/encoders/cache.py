"""Frozen embeddings, kept on disk so that training again costs seconds."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import digest, open_store
from icem_guard.compute.devices import choose_device, with_precision
from icem_guard.compute.graphs import GRAPH_VERSION
from icem_guard.compute.hub import fetch
from icem_guard.logic.parts import EncoderSpec, Weights
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.base import Encoder

Embed = Callable[[Sequence[list[int]]], Array]


def embed_cached(spec: EncoderSpec, encoder: Encoder, windows: Sequence[list[int]]) -> Array:
    identity = with_precision(fetch(spec.source, spec.revision).identity, encoder.device)
    keys = [digest(GRAPH_VERSION, spec.kind, identity, window) for window in windows]
    with open_store("embeddings") as store:
        found = {key: store.get(key) for key in keys}
    if missing := {key: window for key, window in zip(keys, windows, strict=True) if found[key] is None}:
        vectors = encoder.embed(list(missing.values())).astype(np.float32)
        with open_store("embeddings") as store:
            for key, vector in zip(missing, vectors, strict=True):
                # Batching moves the last digits, so a vector that another run stored meanwhile stays.
                found[key] = store[key] = store.get(key) or vector.tobytes()
    return np.stack([np.frombuffer(found[key], dtype=np.float32) for key in keys])


def embedder(spec: EncoderSpec, adapter: Weights, encoder: Encoder | None) -> Embed:
    encoder = encoder or load_encoder(spec, adapter, choose_device())
    # A tuned encoder's vectors serve only this run, so they are not worth keeping.
    return encoder.embed if adapter else partial(embed_cached, spec, encoder)


def remembering(spec: EncoderSpec, encoder: Encoder) -> Encoder:
    """For training, which reads each text twice. An LLM is slow, and gives nothing but a vector."""
    if spec.kind != "prompteol":
        return encoder
    return encoder._replace(run=lambda batch: [embed_cached(spec, encoder, batch)])
