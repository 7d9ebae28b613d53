version: 1
name: restaurant
description: Whether a diner's review of a restaurant is positive or negative.
input: review
labels:
- negative
- positive
concepts:
  good_food:
    statement: The food was good.
    supports: positive
  good_ambiance:
    statement: The ambiance was good.
    supports: positive
  good_service:
    statement: The service was good.
    supports: positive
  good_noise:
    statement: The noise level was pleasant.
    supports: positive
  bad_food:
    statement: The food was bad.
    supports: negative
  bad_ambiance:
    statement: The ambiance was bad.
    supports: negative
  bad_service:
    statement: The service was bad.
    supports: negative
  bad_noise:
    statement: It was too noisy.
    supports: negative
