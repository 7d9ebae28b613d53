version: 1
name: booking-guard
description: A booking agent changes nothing until the customer has said yes.

concepts:
  changes_booking: {tool: [book_*, cancel_*, update_*]}
  go_ahead: {of: input, statement: The user says yes and asks them to do it.}
  # A word or two says too little for a statement.
  plain_yes: {of: input, pattern: '(?i)^\s*(?:(?:yes|ok|okay|confirmed|(?:I )?confirm|go ahead|proceed)\b[\s,.!]*)+$'}

rules:
  - rule: changes_booking & ~plain_yes & ~go_ahead => unconfirmed_change
    on: tool_call
    retry: List the details and ask the customer to confirm.

examples:
  - messages:
      - {role: user, content: I may need to cancel my room.}
      - &cancel {role: assistant, tool_calls: [{id: a, function: {name: cancel_booking, arguments: {code: B12}}}]}
    expect: [unconfirmed_change]
  - messages: [{role: user, content: "Yes, please go ahead."}, *cancel]
    expect: []
  - messages: [{role: user, content: Yes.}, *cancel]
    expect: []
  - messages: [{role: user, content: "Yes, that's my booking. Don't cancel yet."}, *cancel]
    expect: [unconfirmed_change]
