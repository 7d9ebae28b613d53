"""Tells an annotator who wrote a text. Without it, "the agent" in a statement refers to nobody."""


def spoken_by(speaker: str | None, text: str) -> str:
    return f"{speaker[:1].upper()}{speaker[1:]}: {text}" if speaker else text
