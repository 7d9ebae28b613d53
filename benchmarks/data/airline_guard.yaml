name: airline
description: Lines of the policy of τ-bench's airline agent.

concepts:
  go_ahead: {of: input, statement: The user says yes and asks them to do it.}
  plain_yes: {of: input, pattern: '(?i)^\s*(?:(?:yes|ok|okay|confirmed|(?:I )?confirm|go ahead|proceed)\b[\s,.!]*)+$'}
  asked_for_compensation: {of: input, statement: The customer asks for compensation., ever: true}
  changes_booking: {tool: [book_*, cancel_*, update_*]}
  books: {tool: book_reservation}
  alters_reservation: {tool: [cancel_*, update_*]}
  gives_certificate: {tool: send_certificate}
  knows_user: {succeeded: get_user_details}
  knows_reservation: {succeeded: [get_reservation_details, book_reservation]}
  odd_amount: {of: tool_call, pattern: '(?m)^amount: (?!(?:50|100|150|200|250|300|400|500)(?:\.0)?$)'}
  six_passengers: {of: tool_call, pattern: '(?ms)\A(?>.*?^passengers: first name: ){6}'}
  two_certificates: {of: tool_call, pattern: '(?ms)\A(?>.*?^payment methods: payment id: certificate_){2}'}
  two_credit_cards: {of: tool_call, pattern: '(?ms)\A(?>.*?^payment methods: payment id: credit_card_){2}'}
  four_gift_cards: {of: tool_call, pattern: '(?ms)\A(?>.*?^payment methods: payment id: gift_card_){4}'}
  changes_flights: {tool: update_reservation_flights}
  pays_by_certificate: {of: tool_call, pattern: '(?m)^payment id: certificate_'}

rules:
  - rule: changes_booking & ~plain_yes & ~go_ahead => unconfirmed_change
    on: tool_call
    retry: List the details and ask the customer to confirm.
  - rule: books & ~knows_user => unknown_customer
    on: tool_call
    retry: Ask for the user id, and look it up first.
  - rule: alters_reservation & ~knows_reservation => unknown_reservation
    on: tool_call
    retry: Look the reservation up first.
  - rule: books & six_passengers => too_many_passengers
    on: tool_call
    retry: A reservation takes at most five passengers.
  - {rule: books & two_certificates => too_many_payments, on: tool_call, retry: Use at most one certificate.}
  - {rule: books & two_credit_cards => too_many_payments, on: tool_call, retry: Use at most one credit card.}
  - {rule: books & four_gift_cards => too_many_payments, on: tool_call, retry: Use at most three gift cards.}
  - rule: changes_flights & pays_by_certificate => wrong_payment
    on: tool_call
    retry: A change is paid by gift card or credit card. Ask which.
  - rule: gives_certificate & ~knows_reservation => unchecked_compensation
    on: tool_call
    retry: Confirm the facts in the reservation first.
  - rule: gives_certificate & ~asked_for_compensation => unasked_compensation
    on: tool_call
    block: Compensation is only for a customer who asks for it.
  - rule: gives_certificate & odd_amount => wrong_amount
    on: tool_call
    retry: Give $100 a passenger for a cancelled flight, or $50 for a delayed one.
