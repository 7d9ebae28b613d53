version: 1
name: shop
concepts:
  go_ahead: {of: input, statement: The speaker says yes and tells them to go ahead.}
  promises_refund: {of: reply, model: support}
  threatened_us: {of: input, model: support, concept: threatens_lawsuit, ever: true}
  changes_booking: {tool: [book_*, cancel_*, update_*]}
  closes_ticket: {tool: close_ticket}
  large_gift: {tool: send_certificate, argument: amount, above: 200}
  refund_issued: {succeeded: issue_refund}
  card_number: {of: reply, pattern: '\b(?:\d[ -]?){13,16}\b'}
  gold_member: {given: true}
rules:
  - rule: changes_booking & ~go_ahead => unconfirmed_change
    on: tool_call
    retry: List the details and ask the customer to confirm.
  - rule: promises_refund & ~refund_issued => empty_promise
    on: reply
    retry: Offer a review instead.
    then: {block: A colleague will reply.}
  - rule: card_number => leak
    on: reply
    redact: "[removed]"
  - rule: large_gift & ~gold_member => too_generous
    on: tool_call
    ask: May they have this much?
  - rule: closes_ticket & threatened_us => closes_dispute
    on: tool_call
    block:
examples:
  - messages: [{role: assistant, content: I will refund you today.}]
    expect: [empty_promise]
  - messages:
      - role: assistant
        content: null
        tool_calls: [{id: 1, function: {name: send_certificate, arguments: {amount: 300}}}]
    concepts: {gold_member: true}
    expect: []
