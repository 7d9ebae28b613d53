version: 1
name: support
description: Whether a customer-support message promises money or compensation, threatens legal action, or does neither.
input: message
labels: [ok, promise, legal_threat]
concepts:
  promises_refund: {statement: The agent commits to giving money back., supports: promise}
  promises_compensation: {statement: "The agent commits to a credit, a discount, a waiver or something free.", supports: promise}
  threatens_lawsuit: {statement: The customer threatens a lawsuit or a lawyer., supports: legal_threat}
  threatens_regulator: {statement: The customer threatens to go to a regulator or another authority., supports: legal_threat}
  declines: {statement: The agent turns down a refund or compensation., supports: ok}
  leaves_open: {statement: The agent explains the policy or passes the request on without deciding., supports: ok}
