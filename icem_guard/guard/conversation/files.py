"""Text files and PDFs that a message carries encoded. A model reads them, so a guard must."""

import base64
import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from icem_guard.guard.conversation.pdf import WITHHELD, pdf_text

_TYPE_KEYS = ("mime_type", "mimeType", "media_type", "format", "filename")
# A media type, Bedrock's name for a format, or the name of a file.
_HOLDS_TEXT = re.compile(
    r"text[/-].*|application/(.+\+|x-)?(json|ndjson|xml|yaml|pdf)\b.*"
    r"|(.*\.)?(txt|md|csv|tsv|html?|jsonl?|xml|ya?ml|log|eml|pdf)",
    re.IGNORECASE,
)
_PDF, _PDF_IN_BASE64 = b"%PDF-", "JVBERi0"
_DATA_URL = re.compile(r"data:(?P<type>[^,]*);base64,", re.IGNORECASE)
_CHARSET = re.compile(r"charset=\W?([\w-]+)", re.IGNORECASE)


class Encoding(NamedTuple):
    # None for a PDF. No text can be written into one, so any change replaces it with a notice.
    charset: str | None
    # What stands before the base64. Raw bytes have None.
    prefix: str | None

    def of(self, text: str) -> str | bytes:
        raw = text.encode(self.charset, errors="replace") if self.charset else WITHHELD
        return raw if self.prefix is None else self.prefix + base64.b64encode(raw).decode()


def text_type(block: Mapping[str, Any]) -> str:
    """What says that the block's file holds text, if anything does."""
    named = (block.get(key) for key in (*_TYPE_KEYS, "type"))
    return next((each for each in named if isinstance(each, str) and _HOLDS_TEXT.fullmatch(each)), "")


def decoded(payload: object, kind: str) -> tuple[str, Encoding | None] | None:
    """None if it holds no text. `kind` is from `text_type`, and a data URL may have its own."""
    prefix = None
    if isinstance(payload, str):
        url = _DATA_URL.match(payload)
        prefix, kind = (url[0], text_type({"format": url["type"]}) or kind) if url else ("", kind)
        if not kind and not payload.startswith(_PDF_IN_BASE64, len(prefix)):
            return None
        try:
            body = "".join(payload.removeprefix(prefix).split()).rstrip("=")
            payload = base64.b64decode(body + "=" * (-len(body) % 4), b"-_", validate=True)
        except ValueError:  # It was sent as it was written.
            return str(payload), None
    if not isinstance(payload, bytes | bytearray):
        return None
    # The standard lets other bytes come before a PDF's header.
    if payload.startswith(_PDF) or ("pdf" in kind.lower() and _PDF in payload[:1024]):
        return pdf_text(bytes(payload)), Encoding(None, prefix)
    if not kind:
        return None
    is_wide = payload.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for charset in (*_CHARSET.findall(kind), "utf-16" if is_wide else "utf-8"):
        with suppress(ValueError, LookupError):
            return payload.decode(charset), Encoding(charset, prefix)
    return payload.decode("latin-1"), Encoding("latin-1", prefix)
