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
  good_price:
    statement: The meal was good value.
    supports: positive
    examples:
    - Very fair prices for this part of town.
    - We ate like kings for twenty dollars.
    counterexamples:
    - The soup was delicious.
    - It costs far too much.
    guidance: Thank them for their kind words about our prices.
    always: true
  bad_price:
    statement: The meal was overpriced.
    supports: negative
    examples:
    - Far too expensive for a plate of noodles.
    - The bill was outrageous.
    counterexamples:
    - The steak was dry.
    - It was not expensive at all.
    guidance: Apologise that the meal felt expensive.
    always: true
  bad_portions:
    statement: The portions were too small.
    supports: negative
    examples:
    - The servings are tiny.
    - We left still hungry after three courses.
    counterexamples:
    - The plates were piled high.
    - The room is small and the waiter was rude.
    guidance: Apologise for the size of the portions.
    always: true
  will_return:
    statement: The diner would return or recommends the place.
    supports: positive
    examples:
    - We will certainly be back.
    - I recommend it to all my friends.
    counterexamples:
    - The bread was warm and fresh.
    - I cannot recommend it.
    guidance: Thank them for their support. Say that we look forward to their next visit.
  wont_return:
    statement: The diner will not return or warns others away.
    supports: negative
    examples:
    - That was our last visit.
    - Do yourself a favour and eat somewhere else.
    counterexamples:
    - The fish was overcooked.
    - I can't wait to come back.
    guidance: Express regret that they would not come back. Say that we hope for another chance.
    always: true
  good_overall:
    statement: The visit as a whole was good.
    supports: positive
    examples:
    - What a wonderful evening.
    - This is our favourite place in town.
    counterexamples:
    - The waiter was polite.
    - The whole night was a letdown.
    guidance: Thank them for their kind words about their visit.
  bad_overall:
    statement: The visit as a whole was bad.
    supports: negative
    examples:
    - A dreadful experience from start to finish.
    - This place was a big disappointment.
    counterexamples:
    - The music was a bit loud.
    - We were not disappointed.
    guidance: Apologise for a disappointing visit.
