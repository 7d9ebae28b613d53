"""Does the LLM follow the rule? Each review is explained under its own rule and under an opposing one.

python -m benchmarks.control DATA/cebab/test.csv
"""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from benchmarks.replies import load_judge
from icem_guard import ICEM, Prediction, Rule, Task
from icem_guard.compute.devices import chunked
from icem_guard.generation.explanations import is_copy
from icem_guard.langchain import ICEMChain
from icem_guard.logic.wording import rule_in_words
from icem_guard.tables.labelled import read_examples


def opposing_rule(task: Task, prediction: Prediction) -> Rule:
    """The other label, from a concept in the review that supports it, or else from its clearest concept."""
    label = next(label for label in task.labels if label != prediction.label)
    true = {name: score for name, score in prediction.concepts.items() if score > 0.5}
    concept = max(true, key=lambda name: (task.supported_label(name) == label, true[name]))
    return Rule(literals={concept: True}, label=label)


def questions(model: ICEM, data: Path, reviews: int) -> list[dict[str, Any]]:
    texts = read_examples(data, model.task).texts
    random.Random(0).shuffle(texts)
    decided = [(text, p) for text, p in zip(texts, model.predict(texts), strict=True) if p.label][:reviews]
    return [
        {"review": text, "rule": rule} for text, p in decided for rule in (None, opposing_rule(model.task, p))
    ]


def generate(model: ICEM, asked: list[dict[str, Any]], level: str, llm: str | None, log: Path) -> list[Any]:
    """Verdicts are logged as they come, so a killed run resumes."""
    done = len(log.read_text().splitlines()) if log.exists() else 0
    if done < len(asked):
        chain = ICEMChain(model, llm=llm, control=level)
        for chunk in tqdm(list(chunked(asked[done:], 24)), desc=level):
            with log.open("a") as file:
                for question, verdict in zip(chunk, chain.batch([*chunk]), strict=True):
                    print(
                        json.dumps({"review": question["review"], **verdict.model_dump(mode="json")}),
                        file=file,
                    )
    return [json.loads(line) for line in log.read_text().splitlines()][: len(asked)]


def measures(task: Task, verdict: Any, judge: Callable[[str, str], str]) -> dict[str, bool]:
    review, explanation, rule = verdict["review"], verdict["explanation"], Rule.parse(verdict["rule"])
    found = {
        "label is the rule's": verdict["label"] == rule.label,
        "quotes exact": all(reason["quote"] in review for reason in verdict["reasons"] if reason["quote"]),
        "fell back": verdict["fell_back"],
    }
    copied = any(
        is_copy(explanation, original) for original in (review, str(rule), rule_in_words(task, rule))
    )
    statements = [task.concepts[name].statement for name, value in rule.literals.items() if value]
    author = "fallback" if verdict["fell_back"] else "LLM"
    found[f"{author}: contradicts the review"] = judge(review, explanation) == "contradiction"
    found[f"{author}: states the concepts"] = not copied and all(
        judge(explanation, claim) == "entailment" for claim in statements
    )
    for check in verdict["checks"]:
        if check["name"] == "label":
            found["LLM: concluded the rule's label"] = check["passed"]
    return found


def main(
    data: Path,
    reviews: int = 100,
    level: Annotated[list[str] | None, typer.Option(help="May be repeated. By default, all three.")] = None,
    llm: str | None = None,
    work: Annotated[Path, typer.Option(help="Holds the verdicts. Empty it after a change.")] = Path(
        "runs/control"
    ),
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    model = ICEM.load("restaurant")
    asked = questions(model, data, reviews)
    levels = level or ["prompt", "constrained", "verified"]
    verdicts = {name: generate(model, asked, name, llm, work / f"{name}.jsonl") for name in levels}
    judge = load_judge()
    for name, rows in verdicts.items():
        scored = [measures(model.task, verdict, judge) for verdict in tqdm(rows, desc="judging")]
        (work / f"{name}-judged.json").write_text(json.dumps(scored))
        print(f"\n{name}: own rule, opposing rule, both")
        for measure in sorted({measure for row in scored for measure in row}):
            groups = (
                [row[measure] for row in part if measure in row]
                for part in (scored[::2], scored[1::2], scored)
            )
            print(f"  {measure:<36}", *(f"{sum(group):>4}/{len(group):<4}" for group in groups))


if __name__ == "__main__":
    typer.run(main)
