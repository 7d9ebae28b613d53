import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEMError, Task
from icem_guard.logic.documents import read_yaml, to_yaml


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("documents") / "task.yaml"


def read(file, text):
    file.write_text(text, encoding="utf-8")
    return read_yaml(file)


@pytest.mark.parametrize("value", ["The order is #1 priority", "Order #12", "#1 fan", "It has a #tag in it"])
def test_a_value_is_not_cut_at_a_number_sign(file, value):
    with pytest.raises(ICEMError, match=r"task\.yaml, line 2: '#.*quotation marks"):
        read(file, f"name: t\nstatement: {value}\n")
    assert read(file, f'statement: "{value}" #1') == {"statement": value}


@pytest.mark.parametrize(
    ("value", "comment", "doubted"),
    [
        ("It is late", "  #1 note", False),
        ("It is late.", " # note", False),
        ("late => no", " # note", False),
        ("C#", " # note", False),
        ("The order", " # is missing", True),
        ("Uses", " #tags", True),
        ("Is it order no.", " # 12?", True),
        ("order", r" # \d+", True),
    ],
)
def test_a_comment_is_dropped_with_a_notice_only_where_it_may_be_text(file, caplog, value, comment, doubted):
    assert read(file, f"key: {value}{comment}\n") == {"key": value}
    assert ("read as a comment" in caplog.text) == doubted


@pytest.mark.parametrize("null", ["null", "NULL", "~"])
def test_null_is_no_value(file, null):
    start = f"name: t\ndescription: {null}\nlabels: [a, b]\nconcepts:\n  late:\n"
    file.write_text(f"{start}    statement: Late.\n    when_false: {null}\n    examples: {null}\n")
    assert Task.load(file) == Task(name="t", labels=["a", "b"], concepts={"late": "Late."})
    file.write_text(f"{start}    statement: {null}\n")
    with pytest.raises(ICEMError, match="statement"):
        Task.load(file)


def test_null_is_a_word_in_quotation_marks_and_where_it_is_a_label(file):
    assert read(file, "a: 'null'")["a"] == "null"
    assert read(file, "labels: [null, b]\nsupports: null")["supports"] == "null"
    assert read(file, "otherwise: null\npin: [a => null]")["otherwise"] == "null"


def aliases(count, uses):
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * uses}]\n" for n in range(count))


@pytest.mark.parametrize(
    "text",
    ["a: " + "[" * 5000 + "]" * 5000, "a:\n" + "- " * 5000, aliases(2000, 1), aliases(30, 9), "a: &a [*a]"],
    ids=range(5),
)
def test_endless_nesting_is_one_error(file, text):
    with pytest.raises(ICEMError, match=r"task\.yaml, line"):
        read(file, text)


@given(st.lists(st.sampled_from([*" #:~!&*'\"\n-1", "null", "word"])).map("".join))
def test_what_we_write_is_read_back(file, text):
    assert read(file, to_yaml({"key": text, "list": [text]})) == {"key": text, "list": [text]}
