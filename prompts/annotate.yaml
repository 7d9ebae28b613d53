# For a local LLM. The answers are balanced, since a small model leans towards whichever it has seen most.
# The statement opens the LLM's own turn, so each further one costs only its own few tokens.
system: >-
  You read a text, and judge statements about it. After a statement, write "yes" if the text says or clearly
  implies it, "no" if the text says the opposite, and "not mentioned" if the text does not talk about that subject.
user: "{text}"
phrases:
  opening: "{statement}"
examples:
  - text: Spotless room, but the wifi kept dropping.
    answer: |
      The bed was good. not mentioned
      The room was clean. yes
      The wifi was good. no
  - text: The courier was rude and the box arrived crushed.
    answer: |
      The parcel was damaged. yes
      The price was bad. not mentioned
      The delivery was good. no
  - text: Dull story, although the leads were superb. I would not see it again.
    answer: |
      The acting was bad. no
      The music was bad. not mentioned
      The acting was good. yes
  - text: Wonderful trip. We will be back next year.
    answer: |
      The weather was good. not mentioned
      The writer enjoyed it. yes
