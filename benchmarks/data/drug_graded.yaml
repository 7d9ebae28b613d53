name: drug_graded
input: review
speaker: patient
labels: [negative, neutral, positive]
concepts:
  effective: The drug worked.
  side_effects: The drug had side effects.
  worked_very_well: {statement: The drug worked very well., supports: positive}
  worked_a_little: {statement: The drug helped only somewhat., supports: neutral}
  not_worth_it: {statement: The drug did not help or had severe side effects., supports: negative}
