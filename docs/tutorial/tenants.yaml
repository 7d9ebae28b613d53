name: tenants
description: Which team should answer a tenant's message.
input: message
labels: [repairs, accounts, community]
concepts:
  broken:
    statement: Something in the home is broken or not working.
    supports: repairs
  money:
    statement: The message is about money or payments.
    supports: accounts
  neighbour:
    statement: Other people are causing a nuisance.
    supports: community
