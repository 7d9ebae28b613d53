"""Rounds a tuned encoder to eight bits, before anything is fitted to its outputs."""

import logging

import numpy as np

from icem_guard.compute.devices import in_batches
from icem_guard.compute.hub import fetch
from icem_guard.logic.parts import EncoderSpec, Parts, Weights
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.int8_scales import can_quantise, measure_scales
from icem_guard.reading.encoders.sentence import merged_module
from icem_guard.reading.encoders.windows import Windower
from icem_guard.reading.passages import Cutter
from icem_guard.training.topic_test import other_subjects

logger = logging.getLogger(__name__)

_OWN_TOKENS = 12_000
_ONE_OTHER_IN = 12
_WINDOWS_COMPARED = 64
# Of the token states, as a share of their size.
_LARGEST_ERROR = 0.2


def fitting_device(parts: Parts, device: str) -> str:
    """The quantised graph is the model, and it runs only on a CPU."""
    return "cpu" if parts.group("int8") else device


def int8_scales(spec: EncoderSpec, adapter: Weights, texts: list[str]) -> Weights:
    """Empty if the encoder is of another kind, or rounding would damage it. `texts` are in random order."""
    module = merged_module(fetch(spec.source, spec.revision), adapter)
    if not can_quantise(module):
        logger.info("The encoder stays in full precision: only a plain BERT can be quantised.")
        return {}
    cut = Cutter(Windower(module.tokenizer_json, spec))
    own: list[list[int]] = []
    for text in texts:
        if sum(map(len, own)) < _OWN_TOKENS:
            own += cut([text]).windows.tokens
    # The ranges must hold for whatever the model is shown later, and not only for its own subject.
    windows = own + cut(other_subjects()[::_ONE_OTHER_IN]).windows.tokens
    scales, states = measure_scales(module, windows)
    encoder, some = load_encoder(spec, adapter, "cpu", scales=scales), windows[:_WINDOWS_COMPARED]
    padded = in_batches(lambda batch: encoder.run(batch)[1], some, list(map(len, some)), "cpu")
    rounded = np.concatenate([row[: len(window)] for row, window in zip(padded, some, strict=True)])
    exact = np.concatenate(states[: len(some)])
    error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
    logger.debug("Quantising moves the encoder's outputs by %.1f%%.", 100 * error)
    if error > _LARGEST_ERROR:
        logger.info(
            "The encoder stays in full precision: quantising moves its outputs by %.0f%%.", 100 * error
        )
        return {}
    return scales
