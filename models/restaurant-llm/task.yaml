version: 1
name: restaurant-llm
description: Whether a diner's review of a restaurant is positive or negative, by CEBaB's four aspects.
input: review
labels:
- negative
- positive
concepts:
  good_food:
    statement: The food was good.
    supports: positive
    guidance: Thank them for their kind words about the food.
    always: true
  good_ambiance:
    statement: The ambiance was good.
    supports: positive
    guidance: Thank them for their kind words about the atmosphere.
    always: true
  good_service:
    statement: The service was good.
    supports: positive
    guidance: Thank them for their kind words about the service.
    always: true
  good_noise:
    statement: The noise level was pleasant.
    supports: positive
    guidance: Thank them for their kind words about the noise level.
    always: true
  bad_food:
    statement: The food was bad.
    supports: negative
    guidance: Apologise for the food. Say that the kitchen will hear about it.
    always: true
  bad_ambiance:
    statement: The ambiance was bad.
    supports: negative
    guidance: Apologise for the atmosphere.
    always: true
  bad_service:
    statement: The service was bad.
    supports: negative
    guidance: Apologise for the service. Say that we will speak to the staff about it.
    always: true
  bad_noise:
    statement: It was too noisy.
    supports: negative
    guidance: Apologise for the noise.
    always: true
