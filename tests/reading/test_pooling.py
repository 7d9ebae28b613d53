import numpy as np
import pytest
import torch

from icem_guard.reading.pooling import highest_window, mean_window


@pytest.mark.parametrize("library", [np, torch])
def test_a_text_has_its_windows_mean_embedding_and_highest_logit(library):
    pairs = library.asarray([[[1.0, 0.0]], [[2.0, 2.0]], [[4.0, 8.0]]])
    logits = library.asarray([[5.0], [-1.0], [-3.0]])
    pooled = mean_window(pairs, [1, 2]), highest_window(logits, [1, 2])
    assert [part.tolist() for part in pooled] == [[[[1, 0]], [[3, 5]]], [[5], [-1]]]
