"""Concept embeddings (CEM). Each concept has a pair: one for being true, then one for being false."""

from icem_guard.nn.layers import Layer, Tensor, dense, leaky_relu

EMBEDDING_SIZE = 32


def embed(layer: Layer, vectors: Tensor) -> Tensor:
    standard = (vectors[:, : len(layer["mean"])] - layer["mean"]) / layer["spread"]
    pairs = leaky_relu(dense(layer, "embed", standard))
    return pairs.reshape(len(vectors), -1, 2 * EMBEDDING_SIZE)  # (text, concept, true then false)


def mix(pairs: Tensor, scores: Tensor) -> Tensor:
    weight = scores[:, :, None]
    true, false = pairs[:, :, :EMBEDDING_SIZE], pairs[:, :, EMBEDDING_SIZE:]
    return weight * true + (1 - weight) * false  # (text, concept, embedding)
