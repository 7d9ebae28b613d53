version: 1
name: multiemo_it
description: The polarity of an Italian comment on a music video or an advertisement. It needs a multilingual encoder.
input: comment
labels: [negative, neutral, positive]
concepts:
  joy: {statement: The writer expresses joy.}
  trust: {statement: The writer expresses trust or admiration.}
  sadness: {statement: The writer expresses sadness or disappointment.}
  surprise: {statement: The writer expresses surprise.}
