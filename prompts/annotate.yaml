# For a local LLM. The answers are balanced, since a small model leans towards whichever it has seen most.
system: >-
  You read a text and a statement. Answer "yes" if the text says that the statement is true,
  "no" if the text says the opposite, and "not mentioned" if the text does not talk about it.
user: |
  Text: {text}
  Does the text say this? {statement}
examples:
  - {text: "Spotless room, but the wifi kept dropping.", statement: The room was clean., answer: "yes"}
  - {text: "Spotless room, but the wifi kept dropping.", statement: The bed was good., answer: not mentioned}
  - {text: "Spotless room, but the wifi kept dropping.", statement: The wifi was good., answer: "no"}
  - {text: I loved the story. The actors were superb., statement: The music was good., answer: not mentioned}
  - {text: I loved the story. The actors were superb., statement: The acting was good., answer: "yes"}
  - {text: The courier was rude and the box arrived crushed., statement: The delivery was good., answer: "no"}
  - {text: The courier was rude and the box arrived crushed., statement: The price was too high., answer: not mentioned}
  - {text: The courier was rude and the box arrived crushed., statement: The parcel was damaged., answer: "yes"}
  - {text: "Great phone, the camera is amazing!", statement: The battery was good., answer: not mentioned}
  - {text: "Nice teacher, although the classroom was freezing.", statement: The room was pleasant., answer: "no"}
  - {text: "Nice teacher, although the classroom was freezing.", statement: The teaching was good., answer: "yes"}
  - {text: Wonderful trip. We will be back next year., statement: The weather was good., answer: not mentioned}
