import numpy as np

from icem_guard.training.teaching.shortlist import Guesser, most_doubtful


def test_a_few_answers_put_the_true_cells_on_a_short_list():
    random = np.random.default_rng(0)
    truth, directions = random.random((400, 10)) < 0.08, random.normal(size=(10, 32))
    # The statements' own vectors say nothing here, so only the answers can lead the way.
    vectors = np.vstack([truth @ directions + random.normal(size=(400, 32)), random.normal(size=(10, 32))])
    answers = np.where(np.arange(400)[:, None] < 100, truth, np.nan)
    guesses = Guesser(["some text"] * 400, ["a statement"] * 10, vectors).guess(answers)
    asked = most_doubtful(guesses, np.isnan(answers), 600)
    assert asked.sum() == 600
    assert not asked[:100].any()
    assert (asked | (guesses > 0.85))[100:][truth[100:]].mean() > 0.9
