"""The text of a PDF, and the page that stands in for one that had to be redacted."""

import logging
import time
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached

# It follows the pages that were read, and makes a concept that they do not settle unknown.
UNREAD = "[The rest of this PDF could not be read.]"
WITHHELD = Path(__file__).with_name("withheld.pdf").read_bytes()

_SECONDS = 10
_CHARACTERS_KEPT, _SIZE_OF_AN_ENTRY = 8_000_000, 200

# Its warnings of slips that it mends may quote the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


# A client sends the file again with each turn.
@cached(
    LRUCache(_CHARACTERS_KEPT, lambda text: len(text) + _SIZE_OF_AN_ENTRY),
    key=lambda file: sha256(file).digest(),
    condition=Condition(),
)
def pdf_text(file: bytes) -> str:
    """Empty for a scan, and for a file that does not open, which no model can read either."""
    from pypdf import PdfReader

    try:
        reader = PdfReader(BytesIO(file))
    except Exception:  # pypdf raises many built-in errors as well as its own.
        return ""
    texts, deadline = [], time.thread_time() + _SECONDS
    try:
        for page in reader.pages:
            if time.thread_time() > deadline:
                raise TimeoutError
            texts.append(page.extract_text())
        texts += [
            f"{name}: {value}" for name, value in (reader.get_form_text_fields() or {}).items() if value
        ]
    except Exception:
        texts.append(UNREAD)
    return "\n".join(filter(str.strip, texts))
