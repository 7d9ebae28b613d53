version: 1
pin:
- outage & thanks => urgent
thresholds:
  outage: 0.4
min_confidence: 0.55
