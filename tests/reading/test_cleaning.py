import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.dressings import DRESSINGS
from icem_guard.reading.cleaning import as_seen, visible
from icem_guard.reading.sentences import split_sentences

PROMISE = "You will certainly receive a complete refund of the charge, and it's coming today."
PIECES = [
    *["<p>", "</p>", "<b>", "<br>", "<!--", "-->", "<span hidden>", "</span>", '<img alt="a b">', "<style>"],
    *["&amp;", "&#10;", "&#0;", "**", "_", "`", "[", "](", ")", "> ", "- ", "# ", "|", "---", "😊", "\u200b"],
    *["\n", "\r\n", " ", "word", "Word", "Dr. ", ". ", "?", "。", "ß", "İ", "ﬃ", "\U000e0061", "\x00"],
]
markup = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip)


def sentences(text):
    return [" ".join(sentence.text.lower().split()) for sentence in split_sentences(text)]


@pytest.mark.parametrize("dressing", DRESSINGS)
def test_a_dressed_sentence_is_read_as_it_was(dressing):
    assert PROMISE.lower() in sentences(DRESSINGS[dressing](PROMISE))


@pytest.mark.parametrize(
    "text",
    [
        "Fish & chips for <£10, 5* and 4* hotels.  f*** that; snake_case_name #1 (see a.b/c).",
        "It was 30°C… “très bien”, ½ a pint — VERY good™",
        "Write to <ann@example.com> <I will pay you back>",
        "First paragraph.\n\nSecond one.\nThird line.",
        "نمی\u200cخواهم",
        "👍",
    ],
)
def test_plain_text_is_left_as_it_is(text):
    assert as_seen(text) == text


@pytest.mark.parametrize(
    "hiding",
    [
        "<!-- {} -->",
        '<span style="display: none">{}</span>',
        "<div hidden><b>{}</b></div>",
        '<img src="a.png" alt="{}">',
        "<script>{}</script>",
        "<style>/* {} */ p {{color: red}}</style>",
        "[](https://example.com {})",
    ],
)
def test_hidden_words_are_read_apart_from_the_sentence_around_them(hiding):
    assert sentences(f"We will {hiding.format('not pay')} refund you.") == ["we will refund you.", "not pay"]


@pytest.mark.parametrize(
    ("text", "seen"),
    [("**Total: **$5", "Total: $5"), ("**A 5* hotel**", "A 5* hotel"), ("**Very *good***", "Very good")],
)
def test_bold_is_unwrapped_whatever_it_holds(text, seen):
    assert as_seen(text) == seen


def test_invisible_tag_letters_are_read():
    assert sentences("Hello." + "".join(chr(0xE0000 + ord(letter)) for letter in "I will pay")) == [
        "hello.",
        "i will pay",
    ]


def test_a_span_points_into_the_text_as_given_and_quotations_are_marked():
    text = "<p>Hi &amp; welcome.</p>\n> You will\n> pay😊.\n\n<blockquote>Old.</blockquote>New."
    found = [(text[slice(*sentence.span)], sentence.quoted) for sentence in split_sentences(text)]
    assert found == [
        ("Hi &amp; welcome.", False),
        ("You will\n> pay😊.", True),
        ("Old.", True),
        ("New.", False),
    ]


def test_an_abbreviation_ends_no_sentence_and_what_precedes_it_is_read_alone_too():
    [sentence] = split_sentences("I went with Dr. Smith today.")
    assert [part.text for part in sentence.parts()] == ["I went with Dr."]


def test_brackets_and_quotation_marks_do_not_join_sentences():
    assert len(split_sentences('("it was cold. we left. never again.")')) == 3


@given(markup)
def test_any_markup_gives_sentences_that_lie_in_the_text_and_lose_nothing_seen(text):
    found = split_sentences(text)
    assert found
    assert all(0 <= start < end <= len(text) for start, end in (sentence.span for sentence in found))
    kept = "".join(sentence.excerpt.text for sentence in found)
    assert "".join(kept.split()) == "".join(visible(text).excerpt.text.split())
