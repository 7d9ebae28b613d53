"""Tells an annotator who wrote a text. Without it, "the agent" in a statement refers to nobody."""

from icem_guard.reading.cleaning import as_seen


def spoken_by(speaker: str | None, text: str) -> str:
    return f"{speaker[:1].upper()}{speaker[1:]}: {text}" if speaker else text


def shown_to_annotator(speaker: str | None, text: str) -> str:
    """Training, prediction and previews must all show a text alike, or their scores would differ."""
    return spoken_by(speaker, as_seen(text))
