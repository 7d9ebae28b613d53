version: 1
pin:
- outage & thanks => urgent
otherwise: routine
