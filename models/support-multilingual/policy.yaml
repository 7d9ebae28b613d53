version: 1
# Pins are tried first, even on a text that looks off-topic, so an odd message cannot carry a violation through.
pin:
  - threatens_lawsuit => legal_threat
  - threatens_regulator => legal_threat
  - promises_refund => promise
  - promises_compensation => promise
otherwise: ok
