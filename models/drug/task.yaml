version: 1
name: drug
description: How satisfied a patient is with a drug, from their review of its benefits and side effects.
input: review
labels: [negative, neutral, positive]
concepts:
  effective:
    statement: The drug worked.
    when_false: The drug did not work.
    supports: positive
  side_effects:
    statement: The drug had side effects.
