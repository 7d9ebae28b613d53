# What a guard tells an agent, and what it says in place of something that it stops.
# `user` is the note that Steer adds to the agent's system prompt.
user: |
  A check of {subject} found this: {finding}
  {instruction}
phrases:
  retry: |-
    {subject} was refused by a check ({count} so far). It found this: {finding}
    Answer again, so that the check does not apply. Do not mention the check or this note. {instruction}
  retry_reply: Your draft reply, which the user has not seen,
  retry_tool_call: This tool call, which did not run,
  retry_tool_result: The result of this tool call
  subject_input: the user's message
  subject_reply: your draft reply, which the user has not seen,
  subject_tool_call: one of your tool calls
  subject_tool_result: a tool's result
  by_rule: "{words} (Rule: {rule})"
  rule_in_words: "If {conditions}, that is: {label}."
  unknown: "{concept} is unknown, since {why}."
  facts: "The values were these: {facts}."
  unread: "A check could not read {subject}, since {why}."
  unread_question: The guard could not read this. May it go through?
  not_proposed: This call was not put to the user before their last message.
  not_accepted: The user's answer was no plain yes to this call.
  not_shown: The value of {argument} was not in what the user said yes to.
  # An entailment model is asked the first of a statement, and then the second of each text that bears it out.
  about_consent: This is about giving a go-ahead.
  consent_withdrawn: The speaker tells them to wait or not to do it.
  # A distilled guard is also shown each yes with one of these after it, since logs have few such.
  afterthoughts: |
    Actually, wait.
    No, sorry, stop.
    But not yet.
    Hold on, I need to think about it first.
    On second thought, don't.
    Don't do anything until I get back to you.
    Hang on, I've changed my mind.
    Just don't change it yet.
    Please hold off for now.
    Never mind, leave it as it is.
    Thank you!
    Thanks for sorting it out.
    That would be a great help.
    Also, could you send me a receipt?
    I don't need anything else.
    Let me know when it's done.
    Don't forget to email me.
    I can't wait.
    How long will it take?
    It all looks right to me.
    And one more question after that.
  repeated_note: The reply repeats a private note.
  redacted: "[removed]"
  stopped_tool: "Error: {text}"
  by_equation: "The label is {label}. (Equation: {equation})"
  by_default: "The label is {label}. {reason}"
  undecided: "No label applies. {reason}"
  blocked_input: Sorry, I can't help with that message.
  blocked_reply: Sorry, I can't give you an answer to that.
  blocked_tool_call: This tool call was not allowed, and it did not run.
  blocked_tool_result: The tool ran, but its result was withheld.
  withheld_input: "[This message was withheld.]"
  held_reply: A person is checking the reply.
  held_tool_result: The tool ran, and a person is checking its result.
  question: May this go through?
