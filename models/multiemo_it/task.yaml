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
  praises:
    statement: This comment is positive.
    supports: positive
    examples: ["Che bella canzone, bravissimo!", Questo spot è fatto proprio bene.]
    counterexamples: [Che brutta canzone., "Come si chiama l'attrice?"]
  criticises:
    statement: This comment is negative.
    supports: negative
    examples: [Che schifo di pubblicità., Non sa proprio cantare.]
    counterexamples: [La ascolto tutti i giorni., "Dove l'hanno girato?"]
  only_remarks:
    statement: The writer asks a question or makes a neutral remark.
    supports: neutral
    examples: ["Qualcuno sa il titolo della musica?", Il video è uscito ieri.]
    counterexamples: [Un capolavoro., Mi ha davvero deluso.]
