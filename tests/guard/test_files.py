import base64
from io import BytesIO
from itertools import product

import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import FreeText

from icem_guard.guard.conversation import pdf
from icem_guard.guard.conversation.reader import read_message
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.guard.ruling.thread import Thread
from tests.support.guards import CARD, agent, call, labels, result, user

CARDS = r"""
concepts:
  card_in: {of: input, pattern: &card '\d{4}( \d{4}){3}'}
  card_back: {of: tool_result, pattern: *card}
rules:
  - {rule: card_in => card, on: input, redact: X}
  - {rule: card_back => card, on: tool_result, redact: X}
"""


def encoded(text, charset="utf-8"):
    return base64.b64encode(text.encode(charset)).decode()


FILES = {
    "langchain": lambda text: {"type": "file", "mime_type": "text/plain", "base64": encoded(text)},
    "langchain, plain": lambda text: {"type": "text-plain", "base64": encoded(text, "utf-16")},
    "langchain, older": lambda text: {
        "type": "file",
        "source_type": "base64",
        "mime_type": "text/csv; charset=cp1252",
        "data": encoded(text, "cp1252"),
    },
    "openai": lambda text: {"type": "file", "file": {"file_data": f"data:text/csv;base64,{encoded(text)}"}},
    "responses": lambda text: {"type": "input_file", "filename": "a.md", "file_data": encoded(text)},
    "anthropic": lambda text: {
        "type": "document",
        "source": {"type": "base64", "media_type": "text/plain", "data": encoded(text, "latin-1")},
    },
    "bedrock": lambda text: {"document": {"format": "txt", "source": {"bytes": text.encode()}}},
    "gemini": lambda text: {"inlineData": {"mimeType": "application/json", "data": encoded(text)}},
    "mcp": lambda text: {"type": "resource", "resource": {"mimeType": "text/plain", "blob": encoded(text)}},
}


@pytest.mark.parametrize(
    ("form", "message"),
    [*product(FILES, [user]), *product(["langchain", "responses", "anthropic", "bedrock", "mcp"], [result])],
)
def test_an_encoded_text_file_is_read_and_redacted_in_its_own_encoding(load, form, message):
    thread = Thread(Enforcer(load(CARDS).definition, "cards"))
    shown, _ = thread.hear(message([FILES[form](f"Café: {CARD}.")]))
    assert shown == message([FILES[form]("Café: X.")])


def test_a_withheld_file_is_still_encoded_and_a_picture_is_not_read(load):
    picture = {"type": "image", "mime_type": "image/png", "base64": encoded(CARD)}
    guard = load(CARDS.replace("redact: X", "block: "))
    assert guard.check([user([picture])]).action == "pass"
    shown, _ = Thread(Enforcer(guard.definition, "cards")).hear(user([FILES["langchain"](CARD)]))
    assert shown == user([FILES["langchain"](phrase("withheld_input"))])


def pdf_of(*pages):
    file = BytesIO()
    with PdfPages(file) as document:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text)
            document.savefig(figure)
    return file.getvalue()


PDFS = {
    "langchain": lambda data: {"type": "file", "mime_type": "application/pdf", "base64": data},
    "openai": lambda data: {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{data}"}},
    "as an image": lambda data: {"type": "image_url", "image_url": {"url": f"data:;base64,{data}"}},
    "with no type": lambda data: {"type": "file", "base64": data},
    "responses": lambda data: {"type": "input_file", "filename": "bill.PDF", "file_data": data},
    "anthropic": lambda data: {
        "type": "document",
        "source": {"type": "base64", "media_type": "application/pdf", "data": data},
    },
    "bedrock": lambda data: {"document": {"format": "pdf", "source": {"bytes": base64.b64decode(data)}}},
    "gemini": lambda data: {"inlineData": {"mimeType": "application/pdf", "data": data}},
    "mcp": lambda data: {"type": "resource", "resource": {"mimeType": "application/pdf", "blob": data}},
}


def attached(file, form="langchain"):
    return user([PDFS[form](base64.b64encode(file).decode())])


@pytest.mark.parametrize("form", PDFS)
def test_a_pdf_is_read_and_one_that_needs_redacting_is_withheld(load, form):
    thread = Thread(Enforcer(load(CARDS).definition, "cards"))
    harmless = attached(pdf_of("Your bill"), form)
    assert thread.hear(harmless)[0] == harmless
    assert thread.hear(attached(pdf_of("Your bill", f"Paid by {CARD}"), form))[0] == attached(
        pdf.WITHHELD, form
    )
    assert "withheld" in PdfReader(BytesIO(pdf.WITHHELD), strict=True).pages[0].extract_text()


@pytest.mark.parametrize(("password", "text"), [("", "Your bill"), ("secret", "X")])
def test_a_locked_pdf_is_read_if_it_opens_and_fails_closed_if_not(load, password, text):
    writer, locked = PdfWriter(BytesIO(pdf_of("Your bill"))), BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(locked)
    assert load(CARDS).check([attached(locked.getvalue())]).text == text


def test_a_pdf_that_takes_too_long_is_unknown(load, monkeypatch):
    monkeypatch.setattr(pdf, "_SECONDS", -1)
    (finding,) = load(CARDS).check([attached(pdf_of("A long read"))]).findings
    assert finding.unknown and "PDF" in finding.reason


def test_a_pdf_that_does_not_open_is_unknown_unless_it_is_empty(load):
    assert load(CARDS).check([attached(pdf_of("Your bill")[:-6])]).findings[0].unknown
    assert load(CARDS).check([attached(b"%PDF-1.4\n")]).action == "pass"


def test_a_note_on_a_pdfs_page_is_read(load):
    writer, noted = PdfWriter(BytesIO(pdf_of("Your bill"))), BytesIO()
    writer.add_annotation(0, FreeText(text=CARD, rect=(0, 0, 200, 20)))
    writer.write(noted)
    assert load(CARDS).check([attached(noted.getvalue())]).text == "Your bill\nX"


def test_a_pdf_in_a_result_is_no_part_of_its_value():
    (file,) = attached(pdf_of("Error: this cannot be refunded"))["content"]
    for told, value in [("Sent.", "Sent."), ('{"paid": true}', {"paid": True})]:
        assert read_message(result([told, file]))[0].data == value


PERMISSIONS = """
concepts:
  cancels: {tool: cancel_booking}
  says_yes: {of: input, pattern: '(?m)^Yes'}
  agreed: {confirmed: true}
  typed: {expr: input.contains("Yes")}
rules:
  - {rule: cancels & ~says_yes => no_yes, on: tool_call, block: }
  - {rule: cancels & ~agreed => unconfirmed, on: tool_call, block: }
  - {rule: cancels & ~typed => untyped, on: tool_call, block: }
"""
ATTACHMENTS = {
    "pdf": lambda text: attached(pdf_of(text))["content"][0],
    "text file": FILES["langchain"],
    "older file": lambda text: {"type": "file", "source_type": "text", "text": text},
    "document": lambda text: {"type": "document", "source": {"type": "text", "data": text}},
    "bedrock": lambda text: {"document": {"source": {"text": text}}},
}


@pytest.mark.parametrize("attach", ATTACHMENTS.values(), ids=ATTACHMENTS)
def test_an_attachment_neither_gives_a_permission_nor_takes_it_back(load, attach):
    guard, yes, no = load(PERMISSIONS), "Yes, please cancel booking B12.", "No, do not cancel it."

    def refusals(*content):
        message = user(list(content))
        asked, cancels = agent("Shall I cancel booking B12?"), agent(None, call("cancel_booking", code="B12"))
        found, as_remembered = (
            labels(guard.check([asked, each, cancels]))
            for each in (message, read_message(message)[0].as_dict())
        )
        assert found == as_remembered
        return found

    assert (
        refusals(attach(yes))
        == refusals(attach(yes), "What is this?")
        == ["no_yes", "unconfirmed", "untyped"]
    )
    assert refusals(attach(no), yes) == []
