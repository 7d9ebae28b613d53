# Asked once for each label: a small LLM does better with one label in mind.
system: >-
  You design concepts for a text classifier. A concept is one concrete thing that a text may say, written as
  a short statement that a reader can check. Concepts differ from each other, and none repeats a label.
  Reply in JSON.
user: |
  Task: {description}
  Labels: {labels}
  {samples}Give {count} concepts that point to the label "{label}".
phrases:
  samples: "Texts with this label:\n{texts}\n"
  # For a model whose concepts are the same on both sides. A small LLM writes about what it read last.
  contrast: "Texts with another label:\n{texts}\n"
  missed: "Texts with this label. Find what they say and the others do not:\n{texts}\n"
  sample: "- {text}"
examples:
  - description: Decide whether a hotel guest was happy.
    labels: happy, unhappy
    samples: ""
    count: "3"
    label: unhappy
    answer: >-
      {"concepts": [{"name": "dirty_room", "statement": "The room was dirty."},
      {"name": "rude_staff", "statement": "The staff were rude."},
      {"name": "high_price", "statement": "The price was too high."}]}
  - description: Sort job applications.
    labels: interview, reject
    samples: ""
    count: "2"
    label: interview
    answer: >-
      {"concepts": [{"name": "experience", "statement": "The applicant has done similar work."},
      {"name": "degree", "statement": "The applicant has a university degree."}]}
