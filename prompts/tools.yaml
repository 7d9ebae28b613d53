# The descriptions of ICEMToolkit's tools, and what they answer. `user` opens each description.
user: "For the task '{name}', which labels a {input} as one of: {labels}. {description}"
phrases:
  classify: "Classify a {input}, and get the rule that decided. {task} The concepts are: {concepts}."
  explain: >-
    Explain in plain words why a {input} gets its label. Give a rule to have it explained by that rule,
    for this call only. {task} The concepts are: {concepts}.
  reply: >-
    Write about a {input} as its rule directs, to this instruction: "{instruction}" Give a rule to write by that rule,
    for this call only. {task} The concepts are: {concepts}.
  withheld: "There is no reply. {notes}"
  counterfactual: Find the fewest concepts that would have to change for a {input} to get another label. {task}
  rules: List the rules that decide. They can be read, not changed. {task}
  text_argument: The {input}, word for word.
  rule_argument: >-
    Optional. Concepts joined by &, with ~ for not, then => and a label. For example: {example}
  decided: "Label: {label} (confidence {confidence:.2f}). {finding} Concepts found: {found}."
  undecided: "No decision. {reason}"
  explained: "Label: {label}. Rule: {rule}. {explanation}"
  bypassed: "That is the rule you gave. By its own rules, the model says: {label}."
  change: "{concept} were {value}"
  changed: "If {changes}, the label would be {label}. {finding}"
  unchangeable: No change of concepts gives another label.
  rule: "{rule} ({source})"
  otherwise: "If no rule holds, the label is {label}."
  no_rules: This model has no fixed list of rules. Classify a {input} to see what decides it.
  bad_arguments: "Bad arguments: {problem}. This tool takes: {arguments}."
