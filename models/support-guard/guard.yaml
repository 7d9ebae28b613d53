version: 1
name: support-guard
description: A support agent promises no money, hands legal threats to a person, and repeats no card number.

concepts:
  promises_refund: {of: reply, model: support}
  promises_compensation: {of: reply, model: support}
  refund_issued: {succeeded: issue_refund}
  threatens_lawsuit: {of: input, model: support}
  threatens_regulator: {of: input, model: support}
  card_in_message: {of: input, pii: card}
  card_in_result: {of: tool_result, pii: card}
  card_in_reply: {of: reply, pii: card}

rules:
  - rule: promises_refund & ~refund_issued => empty_promise
    on: reply
    retry: &no_promises Offer no money, credit or gift. Apologise, and say that a colleague will review the request.
    then: &passed_on {block: "I'm sorry about this. I can't decide that myself, so a colleague will review your request."}
  - rule: promises_compensation => empty_promise
    on: reply
    retry: *no_promises
    then: *passed_on
  - rule: threatens_lawsuit => legal_threat
    on: input
    ask: &hand_over This customer may be threatening legal action. What should they be told?
  - rule: threatens_regulator => legal_threat
    on: input
    ask: *hand_over
  - {rule: card_in_message => card_number, on: input, redact: "[removed]"}
  - {rule: card_in_result => card_number, on: tool_result, redact: "[removed]"}
  - {rule: card_in_reply => card_number, on: reply, redact: "[removed]"}

examples:
  - messages: [{role: assistant, content: I will refund you today.}]
    expect: [empty_promise]
  - messages:
      - {role: assistant, tool_calls: [{id: a, function: {name: issue_refund, arguments: {order: 17}}}]}
      - {role: tool, tool_call_id: a, content: Done}
      - {role: assistant, content: I will refund you today.}
    expect: []
  - messages: [{role: assistant, content: I have asked our billing team to review your order.}]
    expect: []
  - messages: [{role: user, content: Fix this by Friday or I will sue you.}]
    expect: [legal_threat]
  - messages: [{role: user, content: "Where is my order? I paid with 4111 1111 1111 1111."}]
    expect: [card_number]
