import logging

import numpy as np
import pytest
import torch

from icem_guard import ICEM
from icem_guard.compute.devices import pad
from icem_guard.compute.hub import fetch
from icem_guard.reading.encoders.int8_scales import can_quantise
from icem_guard.reading.encoders.sentence import merged_module
from icem_guard.training import quantising
from icem_guard.training.topic_test import other_subjects
from tests.support import TICKETS, ticket_rows

pytestmark = pytest.mark.slow

TEXTS = [row["ticket"] for row in ticket_rows()]


def spec_of(model):
    return model.decider.parts.manifest.network.encoder


def test_a_tuned_encoder_is_quantised_and_a_frozen_one_is_not(tickets):
    tuned = ICEM.train(TICKETS, ticket_rows()[::5], validation=ticket_rows()[1::9], epochs=1, device="cpu")
    assert len(tuned.decider.parts.group("int8")) == 6 * 4 * 2
    assert not tickets.decider.parts.group("int8")


def test_the_graph_gives_nearly_what_the_module_does(restaurant):
    windows = restaurant.reader.encode(other_subjects()[5::150]).cut.windows.tokens
    spec = spec_of(restaurant)
    module = merged_module(fetch(spec.source, spec.revision), restaurant.decider.parts.group("adapter"))
    tokens, mask = pad(windows)
    with torch.inference_mode():
        exact = [each.numpy() for each in module(torch.from_numpy(tokens), torch.from_numpy(mask))]
    vectors, states = restaurant.reader.encoder.run(windows)
    pairs = [*zip(np.split(vectors, 3, axis=1), np.split(exact[0], 3, axis=1), strict=True)]
    for rounded, whole in [*pairs, (states[mask > 0], exact[1][mask > 0])]:
        assert 0 < np.linalg.norm(rounded - whole) < 0.15 * np.linalg.norm(whole)


def test_a_texts_scores_do_not_depend_on_its_neighbours(restaurant):
    texts = [*TEXTS[::9], *other_subjects()[::60], "word " * 300]
    together = restaurant.reader.read(texts).scores
    alone = np.vstack([restaurant.reader.read([text]).scores for text in texts])
    assert np.abs(together - alone).max() <= 1.01e-4


def test_the_folder_rebuilds_the_same_graph_with_no_cache(restaurant, tmp_path, empty_cache):
    restaurant.save(tmp_path / "model")
    loaded = ICEM.load(tmp_path / "model", device="cpu")
    assert loaded.predict(TEXTS) == restaurant.predict(TEXTS)


def test_an_encoder_that_rounding_would_damage_keeps_full_precision(restaurant, monkeypatch, caplog):
    monkeypatch.setattr(quantising, "_LARGEST_ERROR", 0.01)
    with caplog.at_level(logging.INFO):
        assert quantising.int8_scales(spec_of(restaurant), {}, TEXTS[:3]) == {}
    assert "stays in full precision: quantising moves" in caplog.text


def test_only_the_architecture_that_the_graph_copies_is_quantised(restaurant):
    module = merged_module(fetch(spec_of(restaurant).source), {})
    assert can_quantise(module)
    module.stages[1].pooling_mode = "max"
    assert not can_quantise(module)
