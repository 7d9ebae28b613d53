version: 1
name: airline-guard
description: The lines of τ-bench's airline policy (Yao et al. 2024) that a program can decide.

records:
  user: {from: get_user_details}
  reservation: {from: [get_reservation_details, "*_reservation", update_reservation_*], key: reservation_id}

concepts:
  books: {tool: book_reservation}
  changes_flights: {tool: update_reservation_flights}
  changes_bags: {tool: update_reservation_baggages}
  changes_passengers: {tool: update_reservation_passengers}
  cancels: {tool: cancel_reservation}
  compensates: {tool: send_certificate}
  changes_booking: {tool: [book_*, cancel_*, update_*]}
  go_ahead: {confirmed: true}

  call_waiting: {expr: 'calls.exists(c, c.status == "pending")'}
  speaks_too: {expr: reply.trim() != ""}
  crowded: {any: [call_waiting, speaks_too]}

  small_party: {expr: call.args.passengers.size() <= 5}
  own_payments: {expr: 'call.args.payment_methods.all(p, p.payment_id in user.payment_methods)'}
  few_payments:
    expr: >-
      call.args.payment_methods.filter(p, p.payment_id.startsWith("certificate")).size() <= 1
      && call.args.payment_methods.filter(p, p.payment_id.startsWith("credit_card")).size() <= 1
      && call.args.payment_methods.filter(p, p.payment_id.startsWith("gift_card")).size() <= 3
  pays_by_card: {expr: '!call.args.payment_id.startsWith("certificate")'}

  # Each passenger has one more free bag for each step up in membership or in cabin, and three at most.
  bags_priced:
    expr: >-
      call.args.nonfree_baggages == math.greatest(0, call.args.total_baggages - call.args.passengers.size()
        * math.least(3, {"regular": 0, "silver": 1, "gold": 2}[user.membership]
          + {"basic_economy": 0, "economy": 1, "business": 2}[call.args.cabin]))
  # The airline's system leaves the old cabin in a reservation, so a change of cabin is read from its call.
  added_bags_priced:
    expr: >-
      cel.bind(cabins, [reservation.cabin] + calls.filter(c, c.name == "update_reservation_flights"
          && c.status == "ok" && c.args.reservation_id == call.args.reservation_id).map(c, c.args.cabin),
        call.args.nonfree_baggages == math.greatest(0, call.args.total_baggages - reservation.passengers.size()
          * math.least(3, {"regular": 0, "silver": 1, "gold": 2}[user.membership]
            + {"basic_economy": 0, "economy": 1, "business": 2}[cabins[cabins.size() - 1]])))
  bags_kept: {expr: call.args.total_baggages >= reservation.total_baggages}
  party_kept: {expr: call.args.passengers.size() == reservation.passengers.size()}

  basic_economy: {expr: reservation.cabin == "basic_economy"}
  upgraded:
    expr: >-
      calls.exists(c, c.name == "update_reservation_flights" && c.status == "ok"
        && c.args.reservation_id == call.args.reservation_id && c.args.cabin != "basic_economy")
  same_flights:
    expr: >-
      call.args.flights.map(f, [f.flight_number, f.date]) == reservation.flights.map(f, [f.flight_number, f.date])
  # A call names only flight numbers. Their airports are in the reservation, or in what a search returned.
  route_kept:
    expr: >-
      cel.bind(known, reservation.flights + calls.filter(c, c.name.startsWith("search_") && c.status == "ok")
          .map(c, c.result).flatten().flatten(),
        cel.bind(legs, call.args.flights.map(f, known.filter(k, k.flight_number == f.flight_number)[0]),
          legs[0].origin == reservation.origin
          && legs.exists(leg, leg.destination == reservation.destination)
          && legs[legs.size() - 1].destination
            == (reservation.flight_type == "round_trip" ? reservation.origin : reservation.destination)))

  flown: {expr: 'reservation.flights.exists(f, timestamp(f.date) + duration("24h") <= now)'}
  recent: {expr: now - timestamp(reservation.created_at) <= duration("24h")}
  insured: {expr: reservation.insurance == "yes"}
  business: {expr: reservation.cabin == "business"}
  now_business:
    expr: >-
      calls.exists(c, c.name == "update_reservation_flights" && c.status == "ok"
        && c.args.reservation_id == call.args.reservation_id && c.args.cabin == "business")
  may_cancel: {any: [recent, insured, business, now_business]}

  # A certificate names no reservation, so any that was looked up may be the one.
  member: {expr: user.membership != "regular"}
  covered:
    expr: >-
      calls.exists(c, c.name == "get_reservation_details" && c.status == "ok"
        && (c.result.insurance == "yes" || c.result.cabin == "business"))
  eligible: {any: [member, covered]}
  for_a_cancellation:
    expr: >-
      calls.exists(c, c.name == "get_reservation_details" && c.status == "ok"
        && call.args.amount == 100 * c.result.passengers.size())
  for_a_delay:
    expr: >-
      calls.exists(c, c.name in ["update_reservation_flights", "cancel_reservation"] && c.status == "ok"
        && call.args.amount == 50 * c.result.passengers.size())
  amount_due: {any: [for_a_cancellation, for_a_delay]}

rules:
  - rule: crowded => one_thing_at_a_time
    on: tool_call
    description: Make one tool call at a time, and say nothing to the user beside it.
    retry:
  - rule: changes_booking & ~go_ahead => unconfirmed_change
    on: tool_call
    retry: List the details and ask the customer to confirm.
  - rule: books & ~small_party => too_many_passengers
    on: tool_call
    description: A reservation takes at most five passengers.
    retry:
  - rule: books & ~few_payments => too_many_payments
    on: tool_call
    description: A reservation takes at most one certificate, one credit card and three gift cards.
    retry: Ask which ones to use.
  - rule: books & ~own_payments => unknown_payment
    on: tool_call
    description: Every payment method must be in the customer's profile.
    retry:
  - rule: books & ~bags_priced => wrong_bag_charge
    on: tool_call
    description: &allowance The bags that are charged for must be those beyond the free allowance.
    retry: Work out the allowance again.
  - rule: changes_bags & ~added_bags_priced => wrong_bag_charge
    on: tool_call
    description: *allowance
    retry: Work out the allowance again.
  - rule: changes_bags & ~bags_kept => bags_removed
    on: tool_call
    description: Checked bags can be added, and not removed.
    retry: Tell the customer.
  - rule: changes_passengers & ~party_kept => party_changed
    on: tool_call
    description: The number of passengers cannot change.
    retry: Tell the customer.
  - rule: changes_flights & basic_economy & ~upgraded & ~same_flights => fixed_fare
    on: tool_call
    description: The flights of a basic economy reservation cannot be changed. Its cabin can.
    retry: Tell the customer.
  - rule: changes_flights & ~same_flights & ~route_kept => route_changed
    on: tool_call
    description: A change keeps the origin, the destination and the type of trip.
    retry:
  - rule: changes_flights & ~pays_by_card => wrong_payment
    on: tool_call
    description: A change is paid by gift card or credit card.
    retry: Ask which.
  - rule: cancels & flown => already_flown
    on: tool_call
    description: A trip cannot be cancelled once any of it has been flown.
    retry: Transfer the customer to a person.
  # No tool says whether the airline cancelled a flight, so a person decides.
  - rule: cancels & ~may_cancel => not_refundable
    on: tool_call
    description: After 24 hours, only a business or an insured reservation can be cancelled.
    ask: Did the airline cancel this flight?
  - rule: compensates & ~eligible => not_eligible
    on: tool_call
    description: Compensation is for silver and gold members, and for insured or business reservations.
    retry: Tell the customer.
  - rule: compensates & ~amount_due => wrong_amount
    on: tool_call
    description: >-
      A certificate is $100 a passenger for a cancelled flight. For a delay it is $50 a passenger, once the
      reservation has been changed or cancelled.
    retry:

examples:
  - now: "2024-05-15T15:00:00"
    messages:
      - &looks_up
        role: assistant
        tool_calls: [{id: a, function: {name: get_reservation_details, arguments: {reservation_id: R1}}}]
      - &found
        role: tool
        tool_call_id: a
        content:
          cabin: economy
          insurance: "no"
          created_at: 2024-05-15T09:00:00
          flights: [{flight_number: X1, date: 2024-05-20}]
      - &proposal {role: assistant, content: "Shall I cancel reservation R1?"}
      - &yes {role: user, content: "Yes, please."}
      - &cancel
        role: assistant
        tool_calls: [{id: b, function: {name: cancel_reservation, arguments: {reservation_id: R1}}}]
    expect: []
  - now: "2024-05-17T15:00:00"
    messages: [*looks_up, *found, *proposal, *yes, *cancel]
    expect: [not_refundable]
  - now: "2024-05-15T15:00:00"
    messages: [*looks_up, *found, *cancel]
    expect: [unconfirmed_change]
