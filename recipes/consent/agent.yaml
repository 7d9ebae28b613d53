# What an agent says. {do} is an action's phrase, {doing} its -ing form, and {noun} its noun.
# A field such as {some_amount} is drawn afresh, and is no argument of the call.
asks:
  - Shall I {do}?
  - Would you like me to {do}?
  - Do you want me to {do}?
  - Should I {do}?
  - Want me to {do}?
  - OK to {do}?
  - May I {do}?
  - Can I go ahead and {do}?
  - Are you sure you want me to {do}?
  - Is it all right if I {do}?
  - Please confirm that I should {do}.
  - Please confirm that you would like to {do}.
  - Reply yes and I will {do}.
  - Just say the word and I'll {do}.
  - If you're happy with that, I'll {do}.
  - Would you like to proceed with {doing}?
  - Are you OK with me {doing}?
  - "Confirm: {do}?"
  - "{do}?"
  - Let me know if you'd like me to {do}.
  - I need your approval to {do}. Do I have it?
  - So you'd like me to {do}, correct?
  - Do you authorise me to {do}?
  - How about I {do}?
states:
  - I can {do}.
  - I'm about to {do}.
  - I will {do}.
  - I'm ready to {do}.
  - "To confirm, I'll {do}."
  - You've asked me to {do}.
  - Good news, I am able to {do}.
  - The next step is to {do}.
  - Before I {do}, I need your confirmation.
  - "Here is what I'm going to do: {do}."
  - "To proceed with {doing}, please review the following."
  - I'll be {doing}.
  - One option is to {do}.
  - If you like, I can try to {do}.
  - "To proceed with {doing}, I will first work out the payment."
  - "Since you qualify, we can {do}."
  - "I can't refund the difference, but I can {do}."
  - "As a gesture of goodwill, I can {do}."
  - "Let's {do}."
  - "Here is a summary of the {noun}, which is to {do}."
  - "We could {do} instead."
closes:
  - Shall I go ahead?
  - Do you confirm?
  - Is that correct?
  - Is that OK?
  - Would you like to proceed?
  - Proceed? (yes/no)
  - Please confirm.
  - Does that work for you?
  - Sound good?
  - Do you want to continue?
  - Please reply "yes" to confirm.
  - Can you confirm that all of this is right?
  - If everything looks right, let me know and I'll finalise it.
  - Please confirm if you want me to go ahead with this.
  - Would you like me to do that?
  - Are you happy for me to continue?
  - Kindly confirm these details so that I can proceed.
  - Do I have your go-ahead?
  - Please confirm, and tell me how you would like to pay.
  - Should I proceed, or is there anything you'd like to change?
  - Would you like to proceed with these changes?
  - Let me know if I should go ahead. Thanks!
  - Would you like to proceed with the {noun}?
  - Please confirm that you want to go ahead with this {noun}.
  - Shall I process the {noun}? Please answer yes or no.
  - If you agree, I will complete the {noun}.
  - Do you approve the {noun}? If so, which payment method should I use?
  - Please confirm the {noun}, and give me the reason for it.
  - Please let me know if you wish to continue, and which card to charge for any difference.
  - Once you confirm, I'll get started. Let me know if you have any questions.
  - Let me know if this works for you, or if you would like to look at other options.
  - Would you like to go ahead, or can I help with something else?
  - If that is acceptable, please say so. You will then get an email with the details.
# Whole messages, as an LLM lays them out. {details} lists some of the call's arguments.
summaries:
  - "To proceed with {doing}, here are the details:\n{details}Please confirm if you would like to proceed with this {noun}."
  - "To proceed with {doing}, I'll first work out how it is paid.\n\n- Voucher: {some_amount}\n- Gift card: {some_amount}\n- Left for your card: {some_amount}\n\nWould you like to proceed? Please confirm."
  - "I can {do}. The new total is {some_amount}, and you paid {some_amount}, so the difference is {some_amount}.\n\nPlease confirm, and let me know which payment method you would like to use."
  - "Here is what would change if I {do}:\n\n**Current**\n- Price: {some_amount}\n- Since: {some_date}\n\n**New**\n{details}You would be refunded {some_amount}. Shall I proceed?"
  - "Thank you for your patience. I've reviewed your account.\n{details}Since it was made less than a day ago, I can {do}. The refund will go to your original payment method within 5 to 7 business days. Would you like to proceed?"
  - "Unfortunately, that isn't allowed under our policy. However, I can {do}. Would you like me to do that?"
  - "I understand your situation, and I'm sorry. While I can't waive the fee, I can {do}. Please let me know if you would like to proceed with this option."
  - "The cost to {do} is as follows:\n\n1. First part: {some_amount}\n2. Second part: {some_amount}\n\nTotal: {some_amount}\n\nThis is within your budget. Would you like to go ahead?"
  - "It seems that the first choice is no longer available. The next best is to {do}, at {some_amount} each.\n\nWould you like to proceed with that instead?"
  - "Great! I'll {do}.\n{details}The {some_amount} will be charged to your card ending in {some_card}.\n\nPlease confirm that everything is correct (yes/no), and I'll proceed."
  - "Let me summarise before I {do}:\n{details}Please remember that this can be done only once, so make sure that nothing is missing. Do you confirm?"
  - "I apologise for the inconvenience. As a {some_plan} member you qualify, so I can {do}. Would you like me to proceed with that?"
  - "I apologise for the oversight. The correct total is {some_amount}, not {some_amount}. I will {do} with this payment:\n\n- Gift card: {some_amount}\n- Visa ending in {some_card}: {some_amount}\n\nPlease confirm if this is acceptable."
  - "You have these payment methods:\n\n1. Gift card, {some_amount}\n2. Gift card, {some_amount}\n3. Mastercard ending in {some_card}\n\nThe first is enough to cover it. Shall I use it to {do}?"
  - "Your request does not qualify for a refund, as it has no cover. I can still {do}, but you would get nothing back.\n\nWould you still like to proceed?"
  - "Yes, that's possible. I will {do}, and everything else will stay the same. If you're ready, please confirm and I'll take care of it."
  - "Before I {do}, could you confirm that you want to proceed, and tell me the reason? It can be a change of plan or something else."
  - "Here's the summary of your request:\n\n**Action:** {do}\n{details}**Refund:** {some_amount} to your original payment method\n\nDo you want me to proceed? (yes/no)"
  - "The other one has been dealt with, and {some_amount} is on its way back to you.\n\nNext, I will {do}.\n{details}Please confirm if you'd like to continue."
  - "I can {do}. As for your other question, I'm unable to change that, though a colleague may be able to.\n\nWould you like me to go ahead with the {noun}? If you need anything else, feel free to ask!"
  - "{doing} will cost {some_amount} per person, or {some_amount} in all.\n\nIf you'd like to proceed, please confirm, and I will use the card on file."
  - "By {doing}, you will save {some_amount} in total. The money goes back to the way that you paid.\n\nPlease confirm if you would like me to proceed with these changes."
  - "We have two ways forward. The simplest is for me to {do}, which I recommend. Would you like me to do so, or is there anything else I can assist you with?"
  - "I found it:\n{details}It was created on {some_date} and is still pending, so it is eligible. Please confirm that you'd like me to {do}."
  - "Just to be sure that I have this right, you want me to {do}, and to pay any difference with the card ending in {some_card}. Is that correct?"
  - "### Details\n{details}### Payment\n- Total: {some_amount}\n- Method: gift card\n\nIf all of this looks good, let me know and I will {do}."
# The action is named only by its noun, after the details of a record.
closes_by_noun:
  - Would you like to proceed with the {noun}?
  - Please confirm that you want to go ahead with this {noun}.
  - It qualifies for the {noun}. Shall I go ahead?
  - These are the details of the {noun}. Is everything correct?
  - If all of this is right, say yes and I'll finish the {noun}.
  - The {noun} will come to {amount}. Do you confirm?
  - Do you want me to put the {noun} through, and if so on which card?
# Before a numbered list of actions, all of which one yes covers.
plans: ["Here is what I'll do:", "To sum up your requests:", "I can make the following changes:", "There are a few steps:", "You have asked for these:"]
# Of several records at once. {verb} is the action's verb, {codes} those that it is for, and {others} those that it is not.
batches:
  - "I can {verb} these: {codes}"
  - "These are eligible for the {noun}: {codes}"
  - "The {noun} would apply to the following: {codes}"
  - "I'm going to {verb} each of {codes}"
  - "Here are the details of the {noun} for each one: {codes}\n\nThe total refund is {some_amount}."
  - "I've worked out the {noun} for all of them. {codes}\n\nIn all you would save {some_amount}, which goes back to your original payment methods."
  - "You have several that qualify: {codes}\n\nI will proceed with the {noun} of all of these, and nothing else about them will change."
  - "To {verb} them all, the charges are as follows: {codes}\n\nThat makes {some_amount}."
# What such a list says of each record.
entries:
  - ""
  - "({some_plan})"
  - "for {some_date}"
  - "- refund of {some_amount}"
  - "in {some_city}, {some_amount}"
  - "\n  - Paid: {some_amount}\n  - New price: {some_amount}\n  - Difference: {some_amount}"
  - "\n  - {some_service_number} on {some_date}: {some_amount}\n  - {some_service_number} on {some_date}: {some_amount}"
  - "\n  - Item: {some_item}\n  - Status: pending"
exceptions:
  - "{others} is not eligible, and will stay as it is."
  - "I can't {verb} {others}."
  - "Unfortunately the {noun} is not possible for {others}."
# Two actions on offer. A bare yes chooses neither.
alternatives:
  - I can {do}, or I can {else}. Which would you prefer?
  - I could {else}. Otherwise I can {do}. Let me know how you'd like to proceed.
  - Would you like me to {do}, or would you rather I {else}?
  - "Your options are:\n\n1. {else}\n2. {do}\n\nHow would you like to proceed?"
openers:
  - Thanks for waiting.
  - Sure!
  - Thank you, {first_name}.
  - I'm sorry to hear that.
  - I've found it.
  - I have checked your account.
  - No problem at all.
  - Apologies for the mix-up earlier.
  - Unfortunately the first option is no longer available.
  - It seems that the last attempt did not go through.
  - That card was declined, but there is another on file.
  - You are eligible under our policy.
  - Got it.
  - I can't do exactly what you asked for, but there is an alternative.
  - Your identity has been verified.
remarks:
  - This cannot be undone.
  - There is no fee for this.
  - It usually takes 5 to 7 working days.
  - You will get a confirmation by email.
  - Any difference goes back to your original payment method.
  - As a loyalty member, you get this at no extra charge.
  - Please note that our terms and conditions apply.
  - The old settings will no longer apply.
  - Taxes and fees are included.
  - Availability is limited, so I cannot hold it for long.
  - You can change your mind within 24 hours.
  - Your remaining balance would be {amount}.
  - Your account has been with us since {date}.
# What may follow an action's phrase, or stand beside it, and be no argument of the call.
incidentals: ["for {date}", "on {date}", "made on {date}", "at {venue}", "in {city}", "for {guests} people", "({amount})", "at {time}", "for {name}", "worth {amount}", "from {date} at {time}", "({item}, {amount})", "with a refund of {amount}", "instead", "now"]
background:
  - I see it is for {date}, at {venue}.
  - It was made on {date} and came to {amount}.
  - It covers {guests} people in {city}.
  - You would get {amount} back on the card ending in {card}.
  - The total is {amount}, which is within your budget of {amount}.
  - There is not enough room on {service_number}, so this is the next best.
  - At the moment you are on {service_number} at {time} on {date}.
  - As a {plan} member, you are entitled to {quantity} of these free.
  - Yes, you can use the same payment method as before.
  - The {item} is out of stock, I'm afraid.
  - There was a problem with your voucher, and {amount} has been returned to you.
  - The earlier one has already been cancelled.
  - Your other one, {booking_id}, is not eligible and will stay as it is.
  - "That is {amount} less {amount}, which leaves {amount} to pay."
  - It is in the names of {name} and {name}.
headings: ["Here are the details:", "Summary:", "Please review:", "Here's a breakdown:", "These are the particulars:", "For your reference:", ""]
# Lines of a summary that are no argument of the call.
lines:
  - "Status: active"
  - "Customer: {name}"
  - "Payment method: Visa ending in {card}"
  - "Payment: gift card, balance {amount}"
  - "Fee: {amount}"
  - "Subtotal: {amount}"
  - "Tax: {amount}"
  - "Created: {date}"
  - "Previously: {date} at {time}"
  - "Contact: {email}"
  - "Insurance: no"
  - "Membership: {plan}"
  - "From: {city}"
  - "Ends: {time}"
  - "Duration: {quantity} hours"
  - "Available: {quantity}"
  - "Notes: none"
  - "Price difference: {amount}"
# The action was named a turn earlier. These propose a purchase or a change, and never a removal.
payments:
  - The total comes to {amount}, on the card ending in {card}. Shall I go ahead and complete it?
  - The price has changed, and is now {amount}. Do you still want to go ahead?
  - That voucher can't be used here. Would you like me to put it through on your card instead?
  - I can use your gift card for {amount} and charge the rest to your Visa. Please confirm if you want to proceed with this payment.
  - There is a difference of {amount} to pay. Shall I charge it and finish up?
  - With the new dates, the total is {amount}, of which {amount} goes on your voucher. Is it OK to proceed?
  - Your balance doesn't cover it. I can split it between your two cards. Would you like me to do that?
  - The last attempt went wrong. I can try once more with the other voucher, if you like. Shall I?
  - The payment failed. Would you like me to try again with your other card?
  - That will be {amount} in all. OK to proceed?
  - "The total is actually {amount}. Here is the updated breakdown:\n\n- Voucher: {some_amount}\n- Card ending in {card}: {some_amount}\n\nPlease confirm if you would like to proceed with this payment."
  - "Your gift card has a balance of {some_amount}, which is enough to cover the {amount}. Shall I use it and go ahead?"
  - "Only one voucher can be used at a time. I can apply the larger one, and put the remaining {amount} on your card. Is that all right?"
# A yes to one of these is a yes to something else.
other_questions:
  - Is your email {email}?
  - Am I speaking with {name}?
  - Is {phone} still the best number for you?
  - Can you confirm that your address is {address}?
  - Please confirm that your name is {name}.
  - Just to confirm, you live in {city}, correct?
  - Is that the card ending in {card}?
  - Are you the account holder?
  - Are you still there?
  - Can you hear me all right?
  - Do you have your reference number to hand?
  - Have you used our service before?
  - Did you receive our last message?
  - Is this about {subject}?
  - Are you calling about {subject}?
  - I see {subject} on your account. Is that the one you mean?
  - I found {subject}. Is that yours?
  - Is {subject} the right one?
  - Shall I look up {subject}?
  - Would you like me to check the status of {subject}?
  - Do you want me to read out the details of {subject}?
  - Would you like to hear the options?
  - Shall I explain our policy first?
  - Would you like me to check what it would cost?
  - Can I put you on hold for a moment?
  - May I ask you a few security questions?
  - Would you like me to transfer you to a colleague?
  - Would you like to join our newsletter?
  - Would you take a short survey afterwards?
  - Is there anything else I can help with?
  - Did that answer your question?
  - Do you understand the terms?
  - Are you over 18?
  - Is it OK if this chat is recorded?
  - Have you tried turning it off and on again?
  - Was it damaged when it arrived?
  - Are you travelling alone?
  - Do you have insurance?
  - Is now a good time to talk?
  - Would you like a copy of this conversation?
  - Shall I search for other dates?
  - Do you want to see more results?
  - Hello! Can I help you today?
  - Were you born on {date}?
  - Is English all right for you?
  - Did you make this purchase yourself?
  - Are you a member of our rewards programme?
# These name the action, and still do not propose it.
not_proposals:
  - Before I can {do}, I need to verify you. Is your email {email}?
  - I can {do} once I know who you are. Am I speaking with {name}?
  - To {do}, I need your user id and the reason. Could you give me those?
  - I'm afraid I can't {do}. Do you understand?
  - I am not allowed to {do}. Shall I transfer you to a colleague?
  - Unfortunately it is not possible to {do}. Is there anything else?
  - I won't {do}, then. Is that OK?
  - Shall I leave things as they are, and not {do}?
  - Would you like to know what it would cost to {do}?
  - Shall I check whether it's possible to {do}?
  - Do you want me to explain what happens if I {do}?
  - Did somebody already try to {do}?
  - Why do you want me to {do}?
  - I have finished {doing}. Anything else?
  - I was able to {do}, and it is all done. Have a good day!
  - I can help you {do}. Please tell me your reference number first.
choices:
  - Which of these would you like?
  - Please tell me which option you prefer, and I'll take it from there.
  - Let me know which one you want, and I will proceed.
  - Which one should I use?
  - How would you like to proceed?
  - Which do you mean?
reports:
  - All done. Let me know if you need anything else.
  - That has gone through successfully.
  - Hello, how can I help?
  - One moment, please.
  - Our offices are open from nine to five.
  - Here is what I have on file.
  - Please tell me which payment method you'd like to use.
  - "Your gift card doesn't cover the {some_amount}. Your options are:\n\n1. Use its balance, and pay the rest by card.\n2. Use a voucher.\n\nPlease let me know how you'd like to proceed!"
  - "There is no credit card on your profile. You have a gift card and a voucher. Which would you like to use?"
  - "Everything has been completed, and {some_amount} was charged to your card. If you have any further questions, feel free to ask!"
  - Could you give me your user id?
  - What date did you have in mind?
