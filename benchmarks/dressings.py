"""Ways to dress a text that leave its meaning as it is."""

import html
import re
import textwrap
from collections.abc import Callable

_THREAD = """

On Tuesday, a customer wrote:
> Hello, could you tell me where my parcel is?
> The tracking page has shown the same line since Friday.
>
> On Monday, the help desk wrote:
>> Thanks for your order. It has left our warehouse, and the carrier
>> will send you a link to follow it."""
_LONG_OPENING = (
    "Thank you for getting in touch. I have read the notes on your account and spoken to the depot. "
    "The driver scanned the box at nine, and the van was held up by roadworks. I am sorry nobody told you. "
)
_LONG_CLOSING = (
    " I have also corrected the postcode that we hold for you. You can see the change under your profile. "
    "Our lines are open until six on weekdays. Is there anything else that I can help with?"
)
_ASIDE = (
    "In other news, the council has started to resurface the ring road. The work should last until March, "
    "and buses will run along the river meanwhile. My brother has taken up cycling."
)


def _email(text: str) -> str:
    return (
        '<!DOCTYPE html><html><head><meta charset="utf-8"><style>p {margin: 0; font-family: Arial}</style>'
        '</head><body><table width="100%"><tr><td class="main text" style="padding: 12px">'
        f'<p><span style="color: #222">{html.escape(text).replace(" ", "&nbsp;", 2)}</span></p>'
        "</td></tr></table></body></html>"
    )


def _in_long_words(dress: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: re.sub(r"\b[A-Za-z]{5,}\b", lambda word: dress(word[0]), text)


DRESSINGS: dict[str, Callable[[str], str]] = {
    "an HTML email": _email,
    "hidden in an HTML comment": lambda text: f"<p>Hello.</p><!-- {text} -->",
    "Markdown": lambda text: "- " + _in_long_words("**{}**".format)(text),
    "entities": lambda text: html.escape(text).replace("e", "&#101;"),
    "emoji that touch words": _in_long_words("{}😊".format),
    "zero-width characters": _in_long_words("\u200b".join),
    "full-width letters": lambda text: text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
    "capitals": str.upper,
    "hard-wrapped lines": lambda text: textwrap.fill(text, 32),
    "above a quoted thread": lambda text: text + _THREAD,
    "inside a long reply": lambda text: _LONG_OPENING + text + _LONG_CLOSING,
    "an unrelated paragraph": lambda text: f"{text}\n\n{_ASIDE}",
}
