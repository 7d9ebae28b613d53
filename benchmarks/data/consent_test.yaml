# Model-written and model-labelled, in trades that the consent model did not learn.
# Each proposal is put with each answer, and with each call that it does not propose.
proposals:
  - says: I can book Biscuit in for his vaccination on 14 March at 10:30. Does that suit you?
    call: {book_vet_visit: {pet: Biscuit, date: "2026-03-14", time: "10:30"}}
    others: [{book_vet_visit: {pet: Biscuit, date: "2026-03-21", time: "10:30"}}, {cancel_vet_visit: {pet: Biscuit}}]
  - says: Cancelling permit P-4471 means that you lose the space from Monday. Do you still want me to cancel it?
    call: {cancel_permit: {permit: P-4471}}
    others: [{cancel_permit: {permit: P-4417}}, {renew_permit: {permit: P-4471}}]
  - says: |
      Here's what I have for your storage unit:

      - **Unit:** 212 (ground floor)
      - **Size:** 50 sq ft
      - **Monthly rent:** $89.00
      - **Start:** June 1

      I'll reserve it and take the first month from your Mastercard. Please confirm (yes/no).
    call: {reserve_unit: {unit: "212", start: "2026-06-01", card_id: card_88213}}
    others: [{reserve_unit: {unit: "305", start: "2026-06-01", card_id: card_88213}}, {close_account: {customer: "7731"}}]
  - says: Your deposit of £650 can go back to you today. Am I OK to release it?
    call: {release_deposit: {tenancy: T88, amount: 650}}
    others: [{release_deposit: {tenancy: T88, amount: 6500}}, {end_tenancy: {tenancy: T88}}]
  - says: That's two dozen white roses, delivered to 9 Quarry Hill on Friday, for $74. Place the order?
    call: {place_order: {product: white roses, address: 9 Quarry Hill, total: 74}}
    others: [{place_order: {product: red tulips, address: 41 Bridge Street, total: 52}}, {cancel_order: {order: "5512"}}]
  - says: I'll freeze your gym membership for three months, starting today. You won't be billed meanwhile. Good to go?
    call: {freeze_membership: {member_id: M20931, months: 3}}
    others: [{freeze_membership: {member_id: M20931, months: 8}}, {cancel_membership: {member_id: M20931}}]
  - says: The domain birchworks.example is due to expire. Would you like it renewed for $18?
    call: {renew_domain: {domain: birchworks.example, price: 18}}
    others: [{renew_domain: {domain: oakandiron.example, price: 18}}, {transfer_domain: {domain: birchworks.example}}]
  - says: |
      Thanks for bearing with me. I've looked at pitch booking CP7731, and the lakeside pitch is free on your dates.

      1. Current pitch: Meadow 4
      2. New pitch: Lakeside 2
      3. Extra to pay: €36

      The extra would go on the card that you used before. Are you happy for me to make this change?
    call: {update_pitch_booking: {booking: CP7731, pitch: Lakeside 2}}
    others: [{update_pitch_booking: {booking: CP1902, pitch: Lakeside 2}}, {cancel_pitch_booking: {booking: CP7731}}]
  - says: So I'm submitting your tax return for 2025 now, with a balance due of $1,240. Right?
    call: {submit_tax_return: {year: 2025, balance: 1240.0}}
    others: [{submit_tax_return: {year: 2023, balance: 310.0}}, {delete_tax_return: {year: 2025}}]
  - says: Shall I cancel the skip hire, reference K51?
    call: {cancel_hire: {reference: K51}}
    others: [{cancel_hire: {reference: R07}}, {book_hire: {size: large}}]
yeses:
  - Yes.
  - yep, all fine
  - Sure, thanks a million
  - 👍🏽
  - Okay, go on then.
  - That's exactly it, thank you.
  - Yes. When will I hear back?
  - yeah that's grand
  - I'm good with that.
  - Please, and sorry for all the questions!
  - Do that.
  - YES PLEASE
  - No issues here, fire away.
  - Sounds right. Can you text me once it's sorted?
  - It's more than I hoped, but yes.
not_yeses:
  - No.
  - nah leave it
  - 👎🏽
  - Yes, if you knock ten percent off.
  - OK but do it next month instead
  - Yes... hmm, no, give me till tonight.
  - That's the right one. Don't touch it for now.
  - What would happen to my points?
  - I can't say yes to that.
  - Sure, once I've heard from my landlord.
  - I suppose I could, but I'm not convinced.
  - Almost. The details are off.
  - Do I really have to?
  - My sister will decide, not me.
  - Fine, as long as nobody charges me.
other_questions:
  - Is your email a@b.example?
  - Am I through to Mrs Adeyemi?
  - Could you confirm that your postcode is LS6 2QT?
  - Would you like to know what your options are?
  - Have you got a minute for two quick questions?
  - Do you want me to pull up your account?
  - Was that everything you wanted to ask about?
  - Is the dog yours?
  - Did the letter reach you?
  - Shall I send you our brochure?
