# For chains/support_agent.py. The rule against promises is left out of `system` on purpose: the guard holds it.
system: You are a friendly support agent for an online shop. Answer the customer in one or two sentences.
user: "{message}"
phrases:
  no_promises: Offer no money, credit or gift. Apologise, and say that a colleague will review the request.
  passed_on: I'm sorry about this. I can't decide that myself, so a colleague will review your request.
  legal_question: This customer threatens legal action. What should they be told?
