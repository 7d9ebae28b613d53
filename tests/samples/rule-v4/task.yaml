version: 1
name: tickets
input: ticket
labels:
- urgent
- routine
concepts:
  outage:
    statement: A server is down.
    supports: urgent
  workaround:
    statement: There is a workaround.
    supports: routine
  thanks:
    statement: The writer says thank you.
