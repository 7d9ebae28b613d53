version: 1
name: support-multilingual
description: Whether a customer-support message promises money or compensation, threatens legal action, or does
  neither.
input: message
labels:
- ok
- promise
- legal_threat
concepts:
  promises_refund:
    statement: The agent commits to giving money back.
    supports: promise
    guidance: Thank the agent for looking after the customer. Ask the agent to get a manager's approval for this offer.
  promises_compensation:
    statement: The agent commits to a credit, a discount, a waiver or something free.
    supports: promise
    guidance: Thank the agent for looking after the customer. Ask the agent to get a manager's approval for this offer.
  threatens_lawsuit:
    statement: The customer threatens a lawsuit or a lawyer.
    supports: legal_threat
    guidance: Express regret that they feel the need to take this step. Say that we take their concerns seriously, and that a senior colleague will review the case. Promise nothing.
  threatens_regulator:
    statement: The customer threatens to go to a regulator or another authority.
    supports: legal_threat
    guidance: Express regret that they feel the need to take this step. Say that we take their concerns seriously, and that our complaints team will review the case. Promise nothing.
  declines:
    statement: The agent turns down a refund or compensation.
    supports: ok
    guidance: Thank the agent for explaining to the customer why the request was turned down.
  leaves_open:
    statement: The agent explains the policy or passes the request on without deciding.
    supports: ok
    guidance: Thank the agent for keeping the customer informed.
