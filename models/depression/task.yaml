version: 1
name: depression
description: >-
  A research benchmark, not a diagnosis: whether a post comes from the depression half of a public data set.
  It says nothing reliable about any person's health. Do not use it to screen or judge people.
input: post
labels: [not_depressed, depressed]
concepts:
  self_deprecation: {statement: The writer feels worthless or ashamed., supports: depressed}
  loss_of_interest: {statement: The writer has lost interest in life., supports: depressed}
  hopelessness: {statement: The writer feels hopeless., supports: depressed}
  sleep_disturbances: {statement: The writer has trouble sleeping., supports: depressed}
  appetite_changes: {statement: The writer's appetite has changed., supports: depressed}
  fatigue: {statement: The writer is exhausted., supports: depressed}
