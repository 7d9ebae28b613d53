import pytest

from icem_guard import ICEMError, Task
from icem_guard.compute.resources import shipped_tasks
from tests.support import SAMPLES

VALID = "name: t\nlabels: [yes, no, 007]\nconcepts:\n  late:\n    statement: It is late.\n    supports: YES\n"


def load(tmp_path, content):
    (tmp_path / "task.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Task.load(tmp_path / "task.yaml")


@pytest.mark.parametrize("content", [VALID, "\ufeff" + VALID.replace("\n", "\r\n"), VALID.encode("utf-16")])
def test_names_mean_what_was_typed_however_the_file_was_saved(tmp_path, content):
    task = load(tmp_path, content)
    assert task.labels == ("yes", "no", "007")
    assert task.supported_label("late") == "yes"
    assert load(tmp_path, task.to_yaml()) == task


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VALID + "version: 2\n", "format version 2"),
        (VALID + "lables: [a]\n", "unknown key 'lables'"),
        (VALID + "  late: Again.\n", "line 7.*'late' appears twice"),
        (VALID + "  Late: Again.\n", "same name"),
        (VALID + "  label: A column.\n", "name of a data column"),
        (VALID + "input: rule\n", "reserved"),
        (VALID.replace("YES", "yess"), "Did you mean 'yes'"),
        (VALID.replace("statement", "statment"), "'statement' is missing in 'late'"),
        (VALID.replace(", no, 007", ""), "two labels"),
        (VALID + "none_of_these: maybe\n", "Unknown label 'maybe' in 'none_of_these'"),
        (VALID.replace("labels: [yes, no, 007]\n", ""), "'supports' of 'late'. The task has no labels"),
        (VALID + "    examples: Late!\n    counterexamples: [Late!]\n", '"Late!" is both .* in .late.'),
        ("", "is empty"),
        ("- a\n", "key: value"),
        (b"name: caf\xe9", "UTF-8"),
    ],
)
def test_a_bad_task_file_names_its_fault(tmp_path, content, message):
    with pytest.raises(ICEMError, match=f"task.yaml.*{message}"):
        load(tmp_path, content)


def test_optional_fields_survive_a_round_trip(tmp_path):
    task = load(tmp_path, VALID + "    examples: Late again.\nspeaker: customer\nnone_of_these: NO\n")
    assert (task.speaker, task.none_of_these) == ("customer", "no")
    assert task.concepts["late"].examples == ("Late again.",)
    assert load(tmp_path, task.to_yaml()) == task


def test_a_task_may_have_no_labels(tmp_path):
    task = load(tmp_path, "name: t\nconcepts:\n  late: It is late.\n")
    assert task.labels == ()
    assert load(tmp_path, task.to_yaml()) == task


def test_a_version_1_task_is_written_as_it_was():
    file = SAMPLES / "model-v1" / "task.yaml"
    assert Task.load(file).to_yaml() == file.read_text()


def test_shipped_tasks_load_by_name():
    assert {"restaurant", "drug", "multiemo_it", "depression"} <= {
        Task.load(name).name for name in shipped_tasks()
    }
    assert "not a diagnosis" in Task.load("depression").description
    with pytest.raises(ICEMError, match="Did you mean 'restaurant'"):
        Task.load("restarant")
