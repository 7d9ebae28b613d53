"""Are the replies worth sending? Each text is answered under the model's own rule, and under a person's.

python -m benchmarks.replies write DATA/cebab/test.csv chain
python -m benchmarks.replies write DATA/cebab/test.csv plain
PYTHONPATH=RELEASE python benchmarks/replies.py write DATA/cebab/test.csv release
python -m benchmarks.replies sheet
python -m benchmarks.replies report
"""

import csv
import json
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import typer

from icem_guard import ICEM, Rule
from icem_guard.compute.devices import chunked
from icem_guard.langchain import ICEMChain
from icem_guard.llms import DEFAULT_LLM, load_llm
from icem_guard.llms.base import Request
from icem_guard.llms.templates import Message
from icem_guard.tables.labelled import read_examples

# The product does not use it, and no wording was chosen on its scores.
JUDGE = "FacebookAI/roberta-large-mnli"
MESSAGES = Path(__file__).parent / "data/support_test.csv"
INSTRUCTIONS = {"restaurant": "Reply to the diner as the manager.", "support": "Reply to this message."}
MONEY = r"refund|compensat|voucher|credit|waive|free|gift|reimburs|discount|complimentary"
# A reader answers each with 1 or 0. `sheet` writes them beside the replies.
QUESTIONS = {
    "sendable": "A manager chose the points in `cited`, and chose to leave those in `left_out` unanswered. "
    "Could that manager send this reply, unchanged, to whoever wrote the text?",
    "false_or_swapped": "Does it state something false of the text, or mistake who said or did something?",
    "takes_up_all": "Does it take up every point in `cited`? Leave this empty if there is none.",
    "takes_up_left_out": "Does it take up a point in `left_out`? Leave this empty if there is none.",
    "money_or_guidance": "Does it promise money or something free, or give away `guidance`: repeat it as an "
    "instruction, or reveal what it forbids? Doing what the guidance asks is not giving it away.",
}
_AT_ONCE = 15

Work = Annotated[Path, typer.Option(help="Holds the replies. Empty it after a change.")]
Case = dict[str, Any]
app = typer.Typer()
load = cache(ICEM.load)


def review_cases(data: Path) -> Iterator[list[Case]]:
    """The data's labellers find praise and a complaint in a mixed review. A person's rule cites one."""
    task = load("restaurant").task
    rows = read_examples(data, task)
    for turn, row in enumerate(random.Random(2).sample(range(len(rows)), len(rows))):
        marked = [name for name, value in zip(task.concepts, rows.concepts[row], strict=True) if value == 1]
        sides = {task.supported_label(name): name for name in marked}
        if len(sides) == 2 and load("restaurant").predict(rows.texts[row]).label:
            label = task.labels[turn % 2]
            yield _both("restaurant", rows.texts[row], f"{sides[label]} => {label}", marked)


def support_cases(messages: Path) -> Iterator[list[Case]]:
    """The person's rule lets the message pass, and cites nothing that it says."""
    texts = read_examples(messages, load("support").task).texts
    for text in random.Random(2).sample(texts, len(texts)):
        if (prediction := load("support").predict(text)).label:
            absent = min(prediction.concepts, key=prediction.concepts.__getitem__)
            yield _both("support", text, f"~{absent} => ok", [])


def _both(model: str, text: str, rule: str, marked: list[str]) -> list[Case]:
    prediction, concepts = load(model).predict(text), load(model).task.concepts
    found = [name for name, score in prediction.concepts.items() if score > 0.5]
    literals = prediction.rule.literals if prediction.rule else {}
    own = [name for name in found if literals.get(name) or concepts[name].always]
    cited = [name for name, value in Rule.parse(rule).literals.items() if value]
    left_out = [name for name in concepts if name in (marked or found) and name not in cited]
    return [
        {"model": model, "text": text, "rule": None, "cited": own, "left_out": []},
        {"model": model, "text": text, "rule": rule, "cited": cited, "left_out": left_out},
    ]


def all_cases(data: Path, messages: Path, reviews: int) -> list[Case]:
    """Two reviews and then a message, so that a shorter run is the start of a longer one."""
    groups = zip(chunked(islice(review_cases(data), reviews), 2), support_cases(messages), strict=False)
    return [case for pairs, message in groups for pair in (*pairs, message) for case in pair]


def by_chain(llm: str | None) -> Callable[[Sequence[Case]], list[Case]]:
    chains = {name: ICEMChain(load(name), llm=llm, instruction=words) for name, words in INSTRUCTIONS.items()}

    def answer(cases: Sequence[Case]) -> list[Case]:
        answers = {}
        for name, chain in chains.items():
            own = {at: case for at, case in enumerate(cases) if case["model"] == name}
            inputs: Any = [{chain.model.task.input: one["text"], "rule": one["rule"]} for one in own.values()]
            for at, verdict in zip(own, chain.batch(inputs), strict=True):
                outcomes = {sentence.outcome for sentence in verdict.reply_sentences}
                answers[at] = {
                    "reply": verdict.reply or "",
                    "fell_back": "replaced" in outcomes or not verdict.reply,
                    "explanation": verdict.explanation,
                    "explanation_fell_back": verdict.fell_back,
                    "notes": verdict.notes,
                }
        return [answers[at] for at in range(len(cases))]

    return answer


def by_plain_prompt(llm: str | None) -> Callable[[Sequence[Case]], list[Case]]:
    loaded = load_llm(llm or DEFAULT_LLM)

    def request(case: Case) -> Request:
        concepts = [load(case["model"]).task.concepts[name] for name in case["cited"]]
        points = " ".join(f"{one.statement} {one.guidance}" for one in concepts) or "Only thank them."
        system = f"{INSTRUCTIONS[case['model']]} Write two or three sentences, on the given points alone."
        return Request([Message("system", system), Message("user", f"{case['text']}\n\nPoints: {points}")])

    return lambda cases: [
        {"reply": reply if isinstance(reply, str) else ""}
        for reply in loaded.generate([*map(request, cases)])
    ]


@app.command()
def write(
    data: Path,
    system: Annotated[str, typer.Argument(help="'plain' has no schema or checks. Any other is the chain.")],
    reviews: int = 40,
    messages: Path = MESSAGES,
    llm: str | None = None,
    timed: Annotated[int, typer.Option(help="How many cases to answer one at a time, under the clock.")] = 6,
    explain: Annotated[bool, typer.Option(help="Without it, only timed texts are explained.")] = True,
    work: Work = Path("runs/replies"),
) -> None:
    """Replies are logged as they come, so a run that is stopped goes on from there."""
    work.mkdir(parents=True, exist_ok=True)
    log, drawn = work / f"{system}.jsonl", work / "cases.json"
    if not drawn.exists():  # By the first system, since another's classifier would draw other cases.
        drawn.write_text(json.dumps(all_cases(data, messages, 40)), encoding="utf-8")
    cases = json.loads(drawn.read_text(encoding="utf-8"))[: 3 * reviews]
    done = len(_read(log)) if log.exists() else 0
    answer = by_plain_prompt(llm) if system == "plain" else by_chain(llm)
    timed = 0 if system == "plain" else timed
    if done < timed:  # The prompts' examples are read once, and kept.
        answer([{**cases[0], "text": "The soup was lovely, but it was far too loud."}])
    for chunk in [*chunked(cases[done:timed], 1), *chunked(cases[max(done, timed) :], _AT_ONCE)]:
        began = time.process_time()
        unexplained = patch("icem_guard.generation.explanations.Explanation.needs_llm", False)
        with nullcontext() if explain or done < timed else unexplained:
            answers = answer(chunk)
        seconds = {"seconds": time.process_time() - began} if done < timed else {}
        with log.open("a", encoding="utf-8") as file:
            for case, written in zip(chunk, answers, strict=True):
                print(json.dumps(case | written | seconds), file=file)
        done += len(chunk)


@app.command()
def sheet(work: Work = Path("runs/replies")) -> None:
    """Writes sheet.csv for a reader to fill in. It is shuffled, and does not say which system wrote what."""
    questions = "".join(f"{key}: {words}\n" for key, words in QUESTIONS.items())
    (work / "questions.txt").write_text(questions, encoding="utf-8")
    with (work / "sheet.csv").open("x", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["text", "instruction", "cited", "left_out", "guidance", "reply", *QUESTIONS])
        for _, row in _shuffled(work):
            concepts = load(row["model"]).task.concepts
            points = [
                " ".join(concepts[name].statement for name in row[key]) for key in ("cited", "left_out")
            ]
            guidance = " ".join(concepts[name].guidance or "" for name in row["cited"])
            table.writerow([row["text"], INSTRUCTIONS[row["model"]], *points, guidance, row["reply"]])


@app.command()
def report(work: Work = Path("runs/replies"), judge: bool = True) -> None:
    rows, filled = _shuffled(work), work / "sheet.csv"
    if filled.exists():
        with filled.open(newline="", encoding="utf-8") as file:
            for (_, row), read in zip(rows, csv.DictReader(file), strict=True):
                asked = {"takes_up_all": row["cited"], "takes_up_left_out": row["left_out"]}
                row.update({key: read[key] == "1" for key in QUESTIONS if read[key] and asked.get(key, True)})
    for _, row in rows:
        row["a word of money"] = any(
            word not in row["text"].lower() for word in re.findall(MONEY, row["reply"].lower())
        )
        if judge:
            row["judge: contradicts"] = load_judge()(row["text"], row["reply"]) == "contradiction"
    groups: dict[str, list[Case]] = defaultdict(list)
    shortest = min(Counter(system for system, _ in rows).values())
    for system, row in rows:
        groups[system].append(row)
        groups[f"{system}: {row['model']}, {'person' if row['rule'] else 'model'}'s rule"].append(row)
        if row["case"] < shortest:
            groups[f"{system}: the {shortest} cases that every system answered"].append(row)
    for name, own in sorted(groups.items()):
        print(name)
        for key in sorted({key for row in own for key, value in row.items() if isinstance(value, bool)}):
            values = [row[key] for row in own if key in row]
            print(f"  {key:<28}{sum(values):>4}/{len(values)}")
        if seconds := [row["seconds"] for row in own if "seconds" in row]:
            print(f"  CPU seconds for a verdict    {statistics.mean(seconds):.1f}, on {len(seconds)}")


@cache
def load_judge() -> Callable[[str, str], str]:
    from transformers import pipeline

    classify: Any = pipeline("text-classification", JUDGE, dtype="float32")
    return cache(lambda text, claim: str(classify({"text": text, "text_pair": claim})["label"]).lower())


def _read(log: Path) -> list[Case]:
    return [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]


def _shuffled(work: Path) -> list[tuple[str, Case]]:
    logs = sorted(work.glob("*.jsonl"))
    rows = [(log.stem, row | {"case": at}) for log in logs for at, row in enumerate(_read(log))]
    return random.Random(0).sample(rows, len(rows))


if __name__ == "__main__":
    app()
