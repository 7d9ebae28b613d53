"""Frozen embeddings, kept on disk so that training again costs seconds."""

from collections.abc import Callable, Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import Store, digest
from icem_guard.compute.graphs import GRAPH_VERSION
from icem_guard.compute.hub import fetch
from icem_guard.logic.parts import EncoderSpec


def embed_cached(
    spec: EncoderSpec, embed: Callable[[Sequence[list[int]]], Array], windows: Sequence[list[int]]
) -> Array:
    store = Store("embeddings")
    identity = fetch(spec.id, spec.revision).identity
    keys = [digest(GRAPH_VERSION, spec.kind, identity, window) for window in windows]
    found = store.get(keys)
    missing = {key: window for key, window in zip(keys, windows, strict=True) if key not in found}
    if missing:
        vectors = embed(list(missing.values())).astype(np.float32)
        fresh = {key: vector.tobytes() for key, vector in zip(missing, vectors, strict=True)}
        store.put(fresh)
        found |= fresh
    return np.stack([np.frombuffer(found[key], dtype=np.float32) for key in keys])
