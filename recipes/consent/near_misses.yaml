# Exchanges that have the words of a go-ahead, and are none. The last part of training dwells on them.
# A refusal is one of `unwilling`, and then one of `agreeing`.
unwilling: [I can't, I cannot, I won't, I couldn't, I'm not going to, I'm not able to, I'm not ready to, I don't want to, "Sorry, I can't", I'd rather not, I refuse to, I never did]
agreeing: [say yes, say yes yet, say OK to this, agree to that, go along with it, give you a yes, give my OK, approve it, sign off on this, confirm that, accept those terms, go ahead, say that it's fine]
# One of these, and then one of `holds`.
nods: [That's it., That's the one., That's correct., "Yes, that's mine.", You found the right one., "Right, that one.", The details are fine.]
holds: [Leave it alone for now., Don't change anything., Do nothing with it yet., Don't act on it., Keep it as it is for the moment., Hands off until I say so., Don't do anything for now.]
# An offer to look at something changes nothing.
offers: ["Do you want me to {look}?", "Shall I {look}?", "Would you like me to {look}?", "Can I {look}?", "Want me to {look}?", "OK if I {look}?"]
looks: [bring up your profile, open your file, look at your account, find your details, pull your records, check your history, look into it, pull up the order, read you the terms, see what's available, review your account, list your options, check the status, load your account, look that up]
# The agent has proposed no one record, so the user's choice is a request.
questions:
  - "I found several: {codes}\n\nPlease let me know which you would like to {verb}, and I'll proceed with the {noun}."
  - "Here are the ones on your account: {codes}\n\nWhich of them do you want to {verb}?"
  - "You have these: {codes}\n\nTell me which one(s) the {noun} is for, and I will take it from there."
  - "These are under your profile: {codes}\n\nPlease specify which to {verb}, so that I can check whether they qualify."
choices: ["I would like to {verb} all of these.", "Please {verb} them all.", "All of them, please.", "I want to {verb} the first one.", "I'd like to {verb} every one of them. Thanks!", "The last one."]
