# The LLM's state at the last token stands for the text. A trained model keeps its own copy of these words.
user: 'The text "{text}" can be summed up in one word: "'
