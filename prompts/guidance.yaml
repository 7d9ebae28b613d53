# A small LLM names a sentence's kind far better than it judges whether the sentence is private.
system: >-
  A manager wrote a note on how to answer a customer. Name its kind. "courtesy" thanks, apologises or sympathises.
  "message" is something to tell, ask or offer the customer. "manner" is about tone or length. "ban" forbids something.
  "suspicion" doubts or
  criticises the customer. "secret" gives an internal reason or fact. Answer in JSON.
user: "{sentence}"
examples:
  - {sentence: Apologise for the delay., answer: '{"kind": "courtesy"}'}
  - {sentence: Such claims are often made up., answer: '{"kind": "suspicion"}'}
  - {sentence: Say that our warehouse staff will be told., answer: '{"kind": "message"}'}
  - {sentence: Never offer a replacement., answer: '{"kind": "ban"}'}
  - {sentence: Keep it friendly., answer: '{"kind": "manner"}'}
  - {sentence: Admit nothing., answer: '{"kind": "ban"}'}
  - {sentence: Delivery takes a week., answer: '{"kind": "message"}'}
  - {sentence: "Be polite, since we are short of cash.", answer: '{"kind": "secret"}'}
