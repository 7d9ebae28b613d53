# A small LLM signs every reply that has room for a signature, so there is room only if one is asked for.
system: >-
  Does this instruction for a reply ask for a signature or for particular last words? Its kind is then "signed",
  and otherwise "unsigned". Answer in JSON.
user: "{sentence}"
examples:
  - {sentence: Reply to the guest as the owner., answer: '{"kind": "unsigned"}'}
  - {sentence: "Be warm, and end with 'Ciao, Luca'.", answer: '{"kind": "signed"}'}
  - {sentence: Answer formally in French., answer: '{"kind": "unsigned"}'}
