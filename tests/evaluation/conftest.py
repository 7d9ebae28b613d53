import pytest

# Each text says plainly what its concepts are. The last two carry the opposite label on purpose.
_REVIEWS = [
    ("The food was delicious and our waiter was wonderful.", "positive", {"good_food", "good_service"}),
    ("Excellent food, the pasta was really tasty.", "positive", {"good_food"}),
    ("The food was terrible and the waiter was rude.", "negative", {"bad_food", "bad_service"}),
    ("Awful food, the steak was dry and tasteless.", "negative", {"bad_food"}),
    ("The pizza was amazing, such great food.", "negative", {"good_food"}),
    ("The soup was disgusting, such horrible food.", "positive", {"good_food"}),
]


@pytest.fixture(scope="session")
def reviews(restaurant):
    return [
        {"text": text, "label": label} | {name: int(name in true) for name in restaurant.task.concepts}
        for text, label, true in _REVIEWS
    ]


@pytest.fixture(scope="session")
def by_food(restaurant):
    """Decides by one concept, so that what follows does not depend on the learned book."""
    return restaurant.with_policy({"pin": ["good_food => positive", "~good_food => negative"]})
