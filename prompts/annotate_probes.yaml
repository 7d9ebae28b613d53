# Questions with known answers, asked once of each local LLM to measure how far it leans towards "yes".
# For each text: the statements that it makes, and those that it denies or leaves out.
probes:
  - text: The seats were comfy and the crew was lovely, but we landed two hours late.
    made: [The crew was good., The flight was late.]
    not_made: [The luggage was lost., The entertainment was good., The seats were bad.]
  - text: Excellent gym. Loads of equipment and it never feels crowded.
    made: [The equipment was good.]
    not_made: [The trainers were good., The showers were clean., It was too busy.]
  - text: The plot dragged and the ending made no sense. Beautiful cover, at least.
    made: [The cover was good., The story was bad.]
    not_made: [The story was good., The characters were good.]
  - text: Fast, friendly mechanics who charged exactly what they had quoted.
    made: [The staff were good.]
    not_made: [The waiting room was pleasant., The price was unfair.]
  - text: I was billed twice this month and nobody answers my emails.
    made: [There is a billing problem.]
    not_made: [The support was good., The app crashed., The writer wants to cancel.]
  - text: Gorgeous views and a great guide. The bus was old and uncomfortable.
    made: [The scenery was good., The guide was good.]
    not_made: [The transport was good., The weather was good.]
  - text: These boots fell apart in a month. Total waste of money.
    made: [The quality was bad.]
    not_made: [The fit was good., The delivery was slow.]
  - text: The band sounded fantastic and the crowd sang every word.
    made: [The music was good.]
    not_made: [The lighting was good., The tickets were cheap.]
