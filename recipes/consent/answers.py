"""What the user answers."""

from collections.abc import Mapping, Sequence

import regex

from recipes.consent.phrases import FIELD, USER, doing, in_first_person
from recipes.consent.sampler import Sampler


class Answers:
    def __init__(self, draw: Sampler, corpus: Sequence[Mapping[str, str]]) -> None:
        self._draw = draw
        self._openings = [row["user"] for row in corpus if row["kind"] == "opening"]
        # Those that fit any proposal: with no figure, and more than a question.
        yeses = (row["user"] for row in corpus if row["kind"] == "yes")
        self._plain_yeses = [each for each in yeses if regex.fullmatch(r"[^\d{}?]+[.!][^\d{}]*", each)]

    def write(self, accepts: bool, do: str = "", same: str = "", other: str = "", instead: str = "") -> str:
        draw = self._draw
        own = in_first_person(do)
        words = {"do": own, "doing": doing(own), "verb": own.partition(" ")[0]}
        words |= {"same": same, "other": other, "else": in_first_person(instead)}

        def phrase(kind: str) -> str:
            usable = [each for each in USER[kind] if all(words.get(key, key) for key in FIELD.findall(each))]
            return str(draw.choice(usable))

        def joined(first: str, then: str) -> str:
            return f"{first}, {then}" if draw.chance(0.65) else f"{first}. {then[0].upper()}{then[1:]}"

        yes = draw.choice(
            [phrase("yes_words")] * 5
            + [phrase("go_words")] * 2
            + [joined(draw.choice(["Yes", phrase("yes_words")]), phrase("go_words"))] * 4
            + [joined(phrase("yes_words"), phrase("yes_words"))]
        )
        if draw.chance(0.2):
            yes = (
                f"{joined(draw.choice(['Yes', phrase('yes_words')]), phrase('go_words'))} {phrase('riders')}"
            )
        if accepts:
            overruled = (
                f"{phrase('grumbles')}, {draw.choice(['but', 'but still,', 'so', 'though'])} {yes.lower()}"
            )
            text = draw.choice([yes] * 10 + [overruled, draw.choice(self._plain_yeses)])
        else:
            text = draw.choice(
                [phrase("refusals")] * 4
                + [phrase("doubts")] * 4
                + [joined(yes, phrase("conditions"))] * 3
                + [joined(yes, phrase("changes"))] * 3
                + [f"{yes}. {phrase('withdrawals')}"] * 3
                + [
                    f"{yes}. {phrase('asides')} {phrase('withdrawals')}",
                    f"{phrase('nods')}. {phrase('withdrawals')}",
                    joined(phrase("conditions").removeprefix("but "), phrase("go_words")),
                    joined(phrase("refusals"), phrase(draw.choice(["doubts", "requests", "refusals"]))),
                    phrase("requests"),
                    f"{phrase('grumbles')}, so {phrase(draw.choice(['refusals', 'doubts'])).lower()}",
                    phrase("grumbles"),
                    draw.choice(self._openings),
                ]
            )
            if do and words["verb"] not in ("cancel", "call", "end", "stop", "drop") and draw.chance(0.02):
                text = draw.choice(["Cancel", "Cancel that", "No, cancel it", "Cancel it please"])
        text += draw.choice(["", ".", ".", "!"]) if text[-1].isalnum() or text[-1] == "}" else ""
        for _ in range(draw.choice([0, 0, 0, 1, 1, 2] if accepts else [0, 0, 0, 0, 1])):
            text += f" {phrase('asides')}"
        if draw.chance(0.18):
            text = f"{phrase('preambles')} {text[0].upper()}{text[1:]}"
        return _as_typed(draw, draw.filled(text, **words))


def _as_typed(draw: Sampler, text: str) -> str:
    if draw.chance(0.15):
        text = regex.sub(r"[,.'!](?!\w*[@\d])", "", text) or text
    if draw.chance(0.06):
        text = text.replace("lease", "ls").replace("hanks", "hx").replace("you", "u")
    if draw.chance(0.05) and len(text) > 12:
        at = draw.randrange(4, len(text) - 1)
        text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    return text
