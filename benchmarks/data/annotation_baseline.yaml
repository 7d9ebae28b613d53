# The speed benchmark's baseline: as in the paper, the LLM writes out every concept's value for each text.
system: >-
  Say which of four concepts a restaurant review shows: good food, good ambiance, good service, good noise.
  Give 1 if the review says so, and 0 if it says the opposite or nothing. Reply only in the examples' format.
user: "Review: {text}"
examples:
  - {text: Superb risotto but we could not hear each other., answer: "food: 1, ambiance: 0, service: 0, noise: 0"}
  - {text: A calm and pretty room with kind waiters., answer: "food: 0, ambiance: 1, service: 1, noise: 1"}
  - {text: The burger was dry and took an hour to come., answer: "food: 0, ambiance: 0, service: 0, noise: 0"}
  - {text: Quick friendly staff and the best tacos in town., answer: "food: 1, ambiance: 0, service: 1, noise: 0"}
  - {text: Gorgeous decor. Shame about the soggy pizza., answer: "food: 0, ambiance: 1, service: 0, noise: 0"}
  - {text: Nice and quiet at lunch and the soup was lovely., answer: "food: 1, ambiance: 0, service: 0, noise: 1"}
