# What a sentence of guidance asks for, told by its first words. The first move whose `verb` matches is taken.
#   plain     the sentence to use if the LLM's is refused. {rest} is the guidance after the verb, and {action}
#             is that in lower case
#   openings  a small LLM's first words, after which it takes up the quote. With none, `plain` is used
#   again     openings for the same move later in one reply
#   unsure    the sentence for a concept that the rule cites and the text does not bear out
#   shows     a pattern that a reply which makes the move will match
moves:
  - verb: 'apologi[sz]e(?: to you)?|say sorry|express regret'
    plain: "We apologise {rest}."
    openings: [We are sorry that, I am sorry to hear that, We are very sorry to learn that, I am so sorry that]
    again: [We are also sorry that, "And I am sorry that"]
    unsure: "We are sorry if {claim}."
    shows: sorry|apolog|regret
  - verb: 'thank you|say thanks?(?: you)?|give thanks'
    plain: "Thank you {rest}."
    openings: [Thank you for telling us that, "Thank you, and we are so glad that", Many thanks for mentioning that, Thanks for letting us know that]
    again: ["Thanks also for mentioning that", "Thank you, too, for telling us that"]
    unsure: "Thank you for writing, and we hope that {claim}."
    shows: thank|grateful|appreciat|glad|delighted|pleased|thrilled
  - verb: 'praise|compliment you on|congratulate you(?: on)?'
    plain: "Well done on {rest}."
    openings: [It is great to hear that, "Well done, it is good to see that"]
    again: [It is also great that]
    unsure: "We hope that {claim}."
    shows: well done|great|congratulat|good|impress|excellent
  - verb: '(?:sympathi[sz]e|empathi[sz]e|(?:show|express) (?:sympathy|empathy)).*'
    plain: "We are sorry to hear this."
    openings: [I am sorry to hear that, We are so sorry to hear that]
    again: [We are also sorry to hear that]
    unsure: "We are sorry if {claim}."
    shows: sorry|sympath|understand
  - verb: '(?:ask|tell|advise|remind|urge|encourage) you to'
    plain: "Please {rest}."
  - verb: 'ask(?: you)? for|request'
    plain: "Could you send us {rest}?"
  - verb: 'ask(?: you)?(?= (?:if|whether|wh\w+|how|about)\b)'
    plain: "Could you tell us {rest}?"
  - verb: 'invite you'
    plain: "We would like to invite you {rest}."
  - verb: 'offer'
    plain: "We would like to offer {rest}."
  - verb: 'suggest|recommend|advise'
    plain: "We suggest {rest}."
  - verb: '(?:point|refer|direct) you to'
    plain: "Please see {rest}."
  - verb: '(?=(?:escalate|forward|pass|hand|route|send|arrange|book|schedule|check|investigate|look into|follow up)\b)'
    plain: "We will {action}."
  - verb: 'wish you'
    plain: "We wish you {rest}."
  - verb: >-
      (?:say|explain|confirm|mention|state|add|note|stress|promise|point out|(?:tell|assure|reassure|remind|inform|warn) you|let you know)
      (?:that|(?=(?:we|I|you|your|our|it|there)\b))
    plain: "{rest}."
  - verb: '(?=(?:the|a|an|all|every|our|we|I|you|your|it|there|please|\w+[^su]s)\b)'  # already a sentence
    plain: "{rest}."
  - verb: 'acknowledge|mention|note|recogni[sz]e'
    plain: "We have noted {rest}."
    openings: &noting [We understand that, We have noted that, I can see that]
    again: &noting_too [We also understand that, We have also noted that]

# Takes up the quote of a concept whose guidance does not.
note:
  plain: We have noted what you told us.
  openings: *noting
  again: *noting_too
  unsure: "We will check whether {claim}."

# For a step that starts with none of the verbs above. The LLM is not led, and there is no plain sentence.
other:
  plain: ""
  openings: [""]
  again: [""]

# For an instruction that asks for a text about the writer, and not to them.
report:
  verb: '^(?!.*\b(?:reply|respond|response|answer|thank|write to|to the (?:customer|client|user|diner|guest|patient|writer)))(?=.*\b(?:summar|ticket|internal|note for|report|log entry))'
  plain: 'The {speaker} wrote: "{quote}".'
  openings: ["The {speaker} says that", "The {speaker} reports that", "According to the {speaker},"]
  again: ["The {speaker} adds that", "They also say that"]
  unsure: "The rule assumes that {claim}."

to_do:
  plain: "To do: {rest}"

# For a decision whose rule cites no true concept.
acknowledge:
  plain: "Thank you for your {input}."

# Guidance that starts like this forbids something. It goes into the prompt, and gets no sentence.
forbids: '(?:do not|don.t|never|avoid|keep|be|stay|use|no|\w+ (?:no|nothing))\b'
