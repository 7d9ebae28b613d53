"""Times us and each baseline in turn, with the same threads, on texts that no cache has seen.

python -m benchmarks.speed DATA/cebab/train.csv
"""

import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from icem_guard import ICEM, Task
from icem_guard.compute.hub import fetch
from icem_guard.llms import DEFAULT_LLM, load_transformers
from icem_guard.llms.base import LLM, Request
from icem_guard.llms.templates import Message, Prompt
from icem_guard.logic.documents import read_yaml
from icem_guard.reading.annotators import DEFAULT_ANNOTATOR, load_annotator
from icem_guard.reading.encoders import DEFAULT_ENCODER
from icem_guard.tables.labelled import read_examples
from icem_guard.tables.writing import write_table

STATEMENTS = [concept.statement for concept in Task.load("restaurant-llm").concepts.values()]
Work = Callable[[list[str]], object]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def show(title: str, values: list[float]) -> None:
    spread = f"{min(values):.2f} to {max(values):.2f}, {len(values)} rounds"
    print(f"{title:<62}{statistics.median(values):6.2f}  ({spread})", flush=True)


def race(title: str, slow: Work, fast: Work, texts: Iterator[str], size: int, rounds: int) -> None:
    """Shows the time of `slow` over that of `fast`. They take turns to go first."""
    for work in (slow, fast):
        work([next(texts)])
    ratios = []
    for turn in range(rounds):
        batch = list(islice(texts, size))
        times = {work: seconds(partial(work, batch)) for work in ((slow, fast) if turn % 2 else (fast, slow))}
        ratios.append(times[slow] / times[fast])
    show(title, ratios)


def singly(work: Callable[[str], object]) -> Work:
    return lambda batch: [work(text) for text in batch]


def predict(texts: Iterator[str], rounds: int) -> None:
    from sentence_transformers import SentenceTransformer
    from setfit import SetFitModel
    from sklearn.linear_model import LogisticRegression

    model, encoder = ICEM.load("restaurant"), SentenceTransformer(str(fetch(DEFAULT_ENCODER).folder))
    head = LogisticRegression().fit(encoder.encode(list(islice(texts, 16))), [0, 1] * 8)
    setfit = SetFitModel(model_body=encoder, model_head=head)
    baselines: dict[str, Any] = {"sentence-transformers": encoder.encode, "SetFit": setfit.predict}
    for name, baseline in baselines.items():
        race(
            f"predict, one text: times as fast as {name}",
            singly(baseline),
            singly(model.predict),
            texts,
            40,
            rounds,
        )
        race(f"predict, in bulk: times as fast as {name}", baseline, model.predict, texts, 200, rounds)


def annotating(name: str) -> Work:
    annotator = load_annotator(name)
    return lambda batch: annotator.score([(text, STATEMENTS) for text in batch])


def entailment(texts: Iterator[str], rounds: int) -> None:
    import torch
    from transformers import pipeline

    classify: Any = pipeline(
        "zero-shot-classification", str(fetch(DEFAULT_ANNOTATOR).folder), dtype=torch.float32
    )
    baseline = partial(classify, candidate_labels=STATEMENTS, hypothesis_template="{}", multi_label=True)
    race(
        "entailment: times as fast as the zero-shot pipeline",
        baseline,
        annotating(DEFAULT_ANNOTATOR),
        texts,
        6,
        rounds,
    )


def llm(texts: Iterator[str], rounds: int) -> None:
    import torch

    from icem_guard.compute.devices import choose_device

    engine = load_transformers(DEFAULT_LLM, None, choose_device())
    prompt = Prompt.model_validate(read_yaml(Path(__file__).parent / "data" / "annotation_baseline.yaml"))

    def generate_and_parse(text: str) -> list[str]:
        turns = [message._asdict() for message in prompt.messages(text=text)]
        tokens = torch.tensor([engine.tokenize_chat(turns)], device=engine.device)
        written = engine.model.generate(
            tokens, attention_mask=tokens >= 0, max_new_tokens=32, do_sample=False
        )
        return re.findall(r": ([01])", engine.tokenizer.decode(written[0, tokens.shape[1] :]))

    race(
        "LLM annotation: times as fast as generate and parse",
        singly(generate_and_parse),
        annotating(DEFAULT_LLM),
        texts,
        3,
        rounds,
    )


def onednn(texts: Iterator[str], rounds: int) -> None:
    """The default LLM on a CPU, with and without its linear layers on oneDNN."""
    from unittest.mock import patch

    from icem_guard.llms import transformers_engine

    ours = load_transformers(DEFAULT_LLM, None, "cpu").llm
    with patch.object(transformers_engine, "use_onednn"):
        plain = transformers_engine.TransformersEngine(fetch(DEFAULT_LLM), "cpu").llm

    def writing(llm: LLM) -> Work:
        return lambda batch: llm.generate([Request([Message("user", text)], max_tokens=24) for text in batch])

    for size in (1, 2, 8):
        race(
            f"replies, {size} at once: times as fast as without oneDNN",
            writing(plain),
            writing(ours),
            texts,
            size,
            rounds,
        )


def chain(texts: Iterator[str], rounds: int) -> None:
    from icem_guard.generation.prompting import reply_schema
    from icem_guard.langchain import ICEMChain

    loaded = ICEMChain.load("restaurant")
    explainer, task = loaded._explainer, loaded.model.task

    def per_token(text: str, schema: dict[str, Any] | None) -> float:
        messages = explainer.prompter.explanation(loaded._brief(text, {}))
        stamps: list[float] = []
        explainer.llm.generate([Request(messages, schema, 20)], lambda *_: stamps.append(time.perf_counter()))
        return (stamps[-1] - stamps[0]) / (len(stamps) - 1)

    def edited(text: str) -> dict[str, str]:
        """The review under the first of its concepts alone, concluding the label that it supports."""
        concept = next(name for name, score in loaded.model.predict(text).concepts.items() if score > 0.5)
        return {"review": text, "rule": f"{concept} => {task.supported_label(concept)}"}

    decided = (text for text in texts if loaded.model.predict(text).label)
    loaded.invoke(next(decided))
    schema = reply_schema(["positive"])
    show(
        "a constrained token: times a free one",
        [per_token(text, schema) / per_token(text, None) for text in islice(decided, rounds)],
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


def growth(texts: Iterator[str], rounds: int) -> None:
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
            write_table(path, ["text"], ({"text": " ".join(islice(texts, reviews))} for _ in range(rows)))
            print(
                "predict, {}: {:.1f} s, {:.2f} GB".format(title, *child("predict", "restaurant", str(path))),
                flush=True,
            )
    print(
        "explain: {:.1f} s, {:.2f} GB".format(
            *child("explain", "restaurant", "Superb pasta.", "--rule", "good_food => negative")
        )
    )


PARTS = {part.__name__: part for part in (predict, entailment, llm, onednn, chain, growth)}


def main(
    data: Path,
    part: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}. By default, all.")
    ] = None,
    rounds: int = 5,
) -> None:
    texts = read_examples(data, Task.load("restaurant")).texts
    random.Random(0).shuffle(texts)
    for name in part or PARTS:
        PARTS[name](cycle(texts), rounds)


if __name__ == "__main__":
    typer.run(main)
