version: 1
name: restaurant-llm
description: Whether a diner's review of a restaurant is positive or negative, by the paper's four concepts.
input: review
labels:
- negative
- positive
concepts:
  good_food:
    statement: The food was good.
    supports: positive
    guidance: Thank them for their kind words about the food.
  good_ambiance:
    statement: The ambiance was good.
    supports: positive
    guidance: Thank them for their kind words about the atmosphere.
  good_service:
    statement: The service was good.
    supports: positive
    guidance: Thank them for their kind words about the service.
  good_noise:
    statement: The noise level was pleasant.
    supports: positive
    guidance: Thank them for their kind words about the noise level.
