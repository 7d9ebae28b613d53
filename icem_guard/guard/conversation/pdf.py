"""The text of a PDF, and the page that stands in for one that had to be redacted."""

import logging
import time
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached

# Ends the text of a file that was read only in part. As text, it lasts in a thread's memory and in a log.
UNREAD = "[The rest of this PDF could not be read.]"
WITHHELD = Path(__file__).with_name("withheld.pdf").read_bytes()

_SECONDS = 10
_CHARACTERS_KEPT, _SIZE_OF_AN_ENTRY = 8_000_000, 200

# Its warnings may quote the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


# A client sends the file again with each turn.
@cached(
    LRUCache(_CHARACTERS_KEPT, lambda text: len(text) + _SIZE_OF_AN_ENTRY),
    key=lambda file: sha256(file).digest(),
    condition=Condition(),
)
def pdf_text(file: bytes) -> str:
    """The words on its pages, in its notes and in its form. A scan has none."""
    from pypdf import PdfReader

    texts, deadline = [], time.thread_time() + _SECONDS
    try:
        reader = PdfReader(BytesIO(file))
        for page in reader.pages:
            if time.thread_time() > deadline:
                raise TimeoutError
            notes = (str(note.get_object().get("/Contents", "")) for note in page.annotations or ())
            texts += [page.extract_text(), *notes]
        texts += [str(field.value) for field in (reader.get_fields() or {}).values() if field.value]
    except Exception:  # pypdf raises many built-in errors as well as its own.
        # Another program may repair it and read on. All content is in objects, so a file with none is empty.
        texts += [UNREAD] if b"obj" in file else []
    return "\n".join(filter(str.strip, texts))
