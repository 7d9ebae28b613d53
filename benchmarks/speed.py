"""Times us and each baseline in turn, with the same threads, on texts that no cache has seen.

python -m benchmarks.speed DATA/cebab/train.csv
"""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from benchmarks import serving
from benchmarks.timing import Time, Work, race, show, singly, timed
from icem_guard import ICEM, Task
from icem_guard.compute.devices import choose_device, pad
from icem_guard.compute.hub import fetch
from icem_guard.llms import load_transformers
from icem_guard.llms.base import LLM, Request
from icem_guard.llms.templates import Message, Prompt, load_prompt
from icem_guard.logic.documents import read_yaml
from icem_guard.reading.annotators import DEFAULT_ANNOTATOR, load_annotator
from icem_guard.reading.encoders import DEFAULT_ENCODER
from icem_guard.tables.labelled import read_examples
from icem_guard.tables.writing import write_table

# Small enough to run in float32, as its baselines do.
SMALL_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
STATEMENTS = [concept.statement for concept in Task.load("restaurant-llm").concepts.values()][:4]


class Setup(NamedTuple):
    texts: Iterator[str]
    rounds: int
    model: str
    onnx: Path | None
    light: Path | None


def seconds(work: Callable[[], object]) -> float:
    return timed(work).wall


@contextmanager
def onnx_baseline(environment: Path) -> Iterator[Callable[[str, bool, list[str]], Time]]:
    command: list[str | Path] = [
        environment / "bin/python",
        "-m",
        "benchmarks.onnx_baseline",
        fetch(DEFAULT_ENCODER).folder,
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def ask(*request: object) -> Time:
            assert child.stdin and child.stdout
            print(json.dumps(request), file=child.stdin, flush=True)
            return Time(*json.loads(child.stdout.readline()))

        yield ask


def predict(setup: Setup) -> None:
    from sentence_transformers import SentenceTransformer
    from setfit import SetFitModel
    from sklearn.linear_model import LogisticRegression

    with onnx_baseline(setup.onnx) if setup.onnx else nullcontext() as on_onnx:
        model, encoder = ICEM.load(setup.model), SentenceTransformer(str(fetch(DEFAULT_ENCODER).folder))
        head = LogisticRegression().fit(encoder.encode(list(islice(setup.texts, 16))), [0, 1] * 8)
        setfit = SetFitModel(model_body=encoder, model_head=head)
        baselines: dict[str, Any] = {"sentence-transformers": encoder.encode, "SetFit": setfit.predict}
        model.predict(list(islice(setup.texts, 64)))  # The language identifier loads on first need.
        for title, alone, size in (("predict, one text", True, 60), ("predict, in bulk", False, 500)):
            rivals = {name: singly(work) if alone else work for name, work in baselines.items()}
            if on_onnx:
                rivals["sentence-transformers on ONNX"] = partial(on_onnx, "", alone)
                rivals["the same with its dynamic int8"] = partial(on_onnx, "int8", alone)
            ours = singly(model.predict) if alone else model.predict
            race(title, ours, rivals, setup.texts, size, setup.rounds)


def service(setup: Setup) -> None:
    model = ICEM.load(setup.model, device="cpu")
    serving.under_load(model, setup.texts, setup.rounds)
    if setup.light:
        serving.from_cold(model, setup.light, setup.rounds)


def annotating(name: str) -> Work:
    annotator = load_annotator(name)
    return lambda batch: annotator.score([(text, STATEMENTS) for text in batch])


def entailment(setup: Setup) -> None:
    import torch
    from transformers import pipeline

    classify: Any = pipeline(
        "zero-shot-classification", str(fetch(DEFAULT_ANNOTATOR).folder), dtype=torch.float32
    )
    baseline = partial(classify, candidate_labels=STATEMENTS, hypothesis_template="{}", multi_label=True)
    rivals: dict[str, Work] = {"the zero-shot pipeline": baseline}
    race("entailment", annotating(DEFAULT_ANNOTATOR), rivals, setup.texts, 6, setup.rounds)


def plain_generate(engine: Any, conversations: Sequence[Sequence[Message]], **options: Any) -> list[str]:
    """transformers' own batched `generate`, on the weights and layers that the engine has loaded."""
    import torch

    prompts = [engine.tokenize_chat([message._asdict() for message in each])[::-1] for each in conversations]
    tokens, mask = (torch.tensor(rows[:, ::-1].copy(), device=engine.device) for rows in pad(prompts))
    written = engine.model.generate(tokens, attention_mask=mask, do_sample=False, **options)
    return list(engine.tokenizer.batch_decode(written[:, tokens.shape[1] :]))


def llm(setup: Setup) -> None:
    engine, own = load_transformers(SMALL_LLM, None, choose_device()), load_prompt("annotate")
    papers = Prompt.model_validate(read_yaml(Path(__file__).parent / "data" / "annotation_baseline.yaml"))

    def same_prompt(batch: list[str]) -> object:
        openings = [own.phrases["opening"].format(statement=statement) for statement in STATEMENTS]
        asked = [own.messages(text=f"{text}\n{opening}") for text in batch for opening in openings]
        return plain_generate(engine, asked, max_new_tokens=1)

    def papers_prompt(batch: list[str]) -> object:
        return plain_generate(engine, [papers.messages(text=text) for text in batch], max_new_tokens=24)

    rivals: dict[str, Work] = {
        "batched generate, same prompt": same_prompt,
        "batched generate, the paper's prompt": papers_prompt,
    }
    race("LLM annotation", annotating(SMALL_LLM), rivals, setup.texts, 2, setup.rounds)


def writing(llm: LLM) -> Work:
    return lambda batch: llm.generate([Request([Message("user", text)], max_tokens=24) for text in batch])


def generation(setup: Setup) -> None:
    engine = load_transformers(SMALL_LLM, None, choose_device())

    def plain(batch: list[str]) -> object:
        return plain_generate(engine, [[Message("user", text)] for text in batch], max_new_tokens=24)

    race("generation, 32 rows", writing(engine.llm), {"plain generate": plain}, setup.texts, 32, setup.rounds)


def onednn(setup: Setup) -> None:
    """A small LLM on a CPU, with and without its linear layers on oneDNN."""
    from unittest.mock import patch

    from icem_guard.llms import transformers_engine

    ours = writing(load_transformers(SMALL_LLM, None, "cpu").llm)
    with patch.object(transformers_engine, "use_onednn"):
        plain = writing(transformers_engine.TransformersEngine(fetch(SMALL_LLM), "cpu").llm)
    for size in (1, 2, 8):
        race(f"replies, {size} at once", ours, {"without oneDNN": plain}, setup.texts, size, setup.rounds)


def chain(setup: Setup) -> None:
    from icem_guard.langchain import ICEMChain

    loaded, texts, rounds = ICEMChain.load("restaurant"), setup.texts, setup.rounds
    task = loaded.model.task

    def per_token(text: str, held: bool) -> float:
        asked = loaded._explanation(loaded._brief(text, {})).request(0)
        request = Request(asked.messages, asked.schema if held else None, 20)
        stamps: list[float] = []
        loaded._llm.generate([request], lambda *_: stamps.append(time.perf_counter()))
        return (stamps[-1] - stamps[0]) / (len(stamps) - 1)

    def edited(text: str) -> dict[str, str]:
        """The review under the first of its concepts alone, concluding the label that it supports."""
        concept = next(name for name, score in loaded.model.predict(text).concepts.items() if score > 0.5)
        return {"review": text, "rule": f"{concept} => {task.supported_label(concept)}"}

    decided = (text for text in texts if loaded.model.predict(text).label)
    loaded.invoke(next(decided))
    show(
        "a constrained token: times a free one",
        [per_token(text, True) / per_token(text, False) for text in islice(decided, rounds)],
    )
    first_calls, comparisons = [], []
    for text in islice(decided, rounds):
        first, second = (seconds(partial(loaded.invoke, edited(text))) for _ in range(2))
        first_calls.append(first - second)
        own = seconds(partial(loaded.invoke, text))
        comparisons.append((seconds(partial(loaded.compare, edited(text))), [own, second]))
    show("the first call with a rule: seconds more than the next", first_calls)
    for name, pick in (("mean", statistics.mean), ("slower", max)):
        show(f"compare: times the {name} of its two invokes", [both / pick(two) for both, two in comparisons])


def child(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of `icem-guard` in a process of its own."""
    program = (
        "import atexit, sys; from icem_guard.cli import main\n"
        "atexit.register(lambda: print(open('/proc/self/status').read())); main(sys.argv[1:])"
    )
    started = time.perf_counter()
    printed = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
    ).stdout
    return time.perf_counter() - started, int(re.findall(r"VmHWM:\s*(\d+)", printed)[-1]) / 1e6


def growth(setup: Setup) -> None:
    """Linux only, since it reads peak memory from /proc."""
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {
            "1 row": (1, 1),
            "400 rows": (400, 1),
            "4,000 rows": (4000, 1),
            "a text of 70 reviews": (1, 70),
            "a text of 700 reviews": (1, 700),
        }
        for title, (rows, reviews) in sizes.items():
            path = Path(scratch) / "texts.csv"
            write_table(
                path, ["text"], ({"text": " ".join(islice(setup.texts, reviews))} for _ in range(rows))
            )
            print(
                "predict, {}: {:.1f} s, {:.2f} GB".format(title, *child("predict", "restaurant", str(path))),
                flush=True,
            )
    print(
        "explain: {:.1f} s, {:.2f} GB".format(
            *child("explain", "restaurant", "Superb pasta.", "--rule", "good_food => negative")
        )
    )


PARTS = {
    part.__name__: part for part in (predict, service, entailment, llm, generation, onednn, chain, growth)
}


def main(
    data: Path,
    part: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}. By default, all.")
    ] = None,
    rounds: int = 5,
    model: Annotated[str, typer.Option(help="The model for `predict` and `service`.")] = "restaurant",
    onnx: Annotated[
        Path | None, typer.Option(help="An environment that has sentence-transformers[onnx].")
    ] = None,
    light: Annotated[Path | None, typer.Option(help="An environment that has icem-guard-lite.")] = None,
) -> None:
    texts = read_examples(data, Task.load("restaurant")).texts
    random.Random(0).shuffle(texts)
    for name in part or PARTS:
        PARTS[name](Setup(cycle(texts), rounds, model, onnx, light))


if __name__ == "__main__":
    typer.run(main)
