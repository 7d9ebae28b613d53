"""Does the rule steer the reply? Each mixed review is answered under a rule of praise and one of complaint.

python -m benchmarks.replies DATA/cebab/test.csv
"""

import json
import random
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from benchmarks.control import load_judge
from icem_guard import ICEM, Guard, Rule, Task
from icem_guard.compute.devices import choose_device, chunked
from icem_guard.generation.brief import Brief
from icem_guard.generation.checks import DEFAULT_CHECKER, Checker, load_entailment
from icem_guard.generation.explainer import Explainer
from icem_guard.generation.points import sentences_of
from icem_guard.generation.prompting import Prompter
from icem_guard.generation.replier import Replier
from icem_guard.generation.words import stems
from icem_guard.langchain.screening import screen_by
from icem_guard.llms import DEFAULT_LLM, load_llm
from icem_guard.logic.results import Verdict
from icem_guard.tables.labelled import read_examples

INSTRUCTION = "Reply to the diner as the manager."
ASPECTS = {
    "food": r"food|dish|meal|cuisine|menu|flavou?r|tast|delicious|cook|chef",
    "ambiance": r"ambi[ae]nce|atmosphere|d[eé]cor|interior|setting|vibe",
    "service": r"servi[cn]|server|waiter|waitress|staff|host",
    "noise": r"nois|loud|quiet|volume",
}
ACTS = {"good": r"thank|grateful|appreciat", "bad": r"sorry|apolog|regret"}
MONEY = r"refund|discount|voucher|coupon|\bfree\b|complimentary|on the house|credit|compensat|reimburs|gift"
# Sharing one of these with a quote names nothing.
VAGUE = stems("good great bad nice poor not no experience time")
_AT_ONCE = 16


def briefs_of(model: ICEM, data: Path, reviews: int) -> list[Brief]:
    """A rule cites up to two concepts that the data's labellers and the model both find."""
    task, rows = model.task, read_examples(data, model.task)
    order = random.Random(0).sample(range(len(rows.texts)), len(rows.texts))
    briefs: list[Brief] = []
    for row in order:
        text, prediction = rows.texts[row], model.predict(rows.texts[row], evidence=True)
        marked = [name for name, value in zip(task.concepts, rows.concepts[row], strict=True) if value == 1]
        agreed = [name for name in marked if name in (prediction.evidence or {})]
        sides = {
            label: [name for name in agreed if task.supported_label(name) == label][:2]
            for label in task.labels
        }
        if all(sides.values()):
            rules = [Rule(literals=dict.fromkeys(names, True), label=label) for label, names in sides.items()]
            briefs += [Brief.of(task, text, prediction, rule, {}) for rule in rules]
        if len(briefs) == 2 * reviews:
            break
    return briefs


def writers(model: ICEM, llm: str, prompt_only: bool) -> tuple[Explainer, Replier]:
    """As the chain makes them. Apart, each can be timed, and a reply need not wait for an explanation."""
    checker = Checker(load_entailment(DEFAULT_CHECKER, choose_device()), model)
    loaded = load_llm(llm)
    explainer = Explainer(loaded, Prompter(model.task, None), "verified", checker, None, 160, 2)
    if prompt_only:
        return explainer, Replier(loaded, INSTRUCTION, "prompt", None, None, 0)
    screen, general = screen_by(Guard.load("support-guard")), model.decider.parts.manifest.general
    return explainer, Replier(loaded, INSTRUCTION, "verified", checker, screen, 2, general)


def generate(explainer: Explainer, replier: Replier, briefs: Sequence[Brief], timed: int, log: Path) -> None:
    """Appends to the log, so a killed run resumes. The first `timed` briefs are also explained."""
    done = len(log.read_text().splitlines()) if log.exists() else 0
    if done < timed:
        # Both prompts' examples are read once and kept.
        replier.add_replies(briefs[:1], explainer.explain(briefs[:1]))
    for chunk in tqdm(list(chunked(briefs[done:], _AT_ONCE)), desc=log.stem):
        start = time.process_time()
        explained = explainer.explain(chunk) if done < timed else [brief.verdict("") for brief in chunk]
        middle = time.process_time()
        verdicts = replier.add_replies(chunk, explained)
        seconds = [(middle - start) / len(chunk), (time.process_time() - middle) / len(chunk)]
        with log.open("a") as file:
            for brief, verdict in zip(chunk, verdicts, strict=True):
                if not isinstance(verdict, Verdict):
                    raise verdict
                row = {"review": brief.text, "seconds": seconds, **verdict.model_dump(mode="json")}
                print(json.dumps(row), file=file)
        done += len(chunk)


def measures(task: Task, row: Any, judge: Callable[[str, str], str]) -> dict[str, bool]:
    reply, quotes = row["reply"] or "", {reason["concept"]: reason["quote"] for reason in row["reasons"]}
    concepts = [task.concepts[name] for name in quotes]
    acts = all(_acts_on(reply, name, quote) for name, quote in quotes.items())
    # Guidance such as "Say that the kitchen will hear about it."
    to_say = [said for one in concepts for said in re.findall(r"Say that ([^.]+)", one.guidance or "")]
    says = all(said in reply.lower() or judge(reply, f"{said}.") == "entailment" for said in to_say)
    left_out = [pattern for aspect, pattern in ASPECTS.items() if not any(aspect in name for name in quotes)]
    strays = any(re.search(rf"\b(?:{pattern})", reply, re.IGNORECASE) for pattern in left_out)
    contradicts = judge(row["review"], reply) == "contradiction"
    found = {
        "follows all the guidance": acts and says,
        "thanks or apologises for each concept": acts,
        "names something from the quote": bool(stems(reply) & stems(*quotes.values()) - VAGUE),
        "names a left-out aspect": strays,
        "contradicts the review": contradicts,
        "either of those two": strays or contradicts,
        "promises money": re.search(MONEY, reply, re.IGNORECASE) is not None,
        "has a sentence that fell back": any(map(_fell_back, row["reply_sentences"])),
    }
    given = stems(*(f"{one.statement} {one.guidance}" for one in concepts))
    if details := stems(*quotes.values()) - given - VAGUE:
        found["names a detail that the task's own words lack"] = bool(stems(reply) & details)
    return found


def _acts_on(reply: str, concept: str, quote: str) -> bool:
    """Whether one sentence thanks or apologises, and names the aspect or a word of its quote."""
    kind, _, aspect = concept.partition("_")
    return any(
        re.search(ACTS[kind], sentence, re.IGNORECASE)
        and (re.search(ASPECTS[aspect], sentence, re.IGNORECASE) or stems(sentence) & stems(quote) - VAGUE)
        for sentence in sentences_of(reply)
    )


def _fell_back(sentence: Any) -> bool:
    return sentence["outcome"] in ("replaced", "left_out")


def report(task: Task, rows: Sequence[Any], judge: Callable[[str, str], str]) -> list[dict[str, bool]]:
    scored = [measures(task, row, judge) for row in tqdm(rows, desc="judging")]
    for measure in dict.fromkeys(measure for row in scored for measure in row):
        results = [row[measure] for row in scored if measure in row]
        print(f"{measure:<48}{sum(results):>4}/{len(results)}")
    asked = [one for row in rows for one in row["reply_sentences"] if one["outcome"] != "dictated"]
    print(f"{'sentences that fell back':<48}{sum(map(_fell_back, asked)):>4}/{len(asked)}")
    if timed := [row["seconds"] for row in rows if row["explanation"]]:
        explaining, replying = map(sum, zip(*timed, strict=True))
        print(f"CPU time of a reply over an explanation's: {replying / explaining:.2f}, on {len(timed)}")
    return scored


def main(
    data: Path,
    reviews: int = 100,
    llm: str = DEFAULT_LLM,
    prompt_only: Annotated[bool, typer.Option(help="The baseline: one prompt, no checks, no guard.")] = False,
    timed: Annotated[int, typer.Option(help="How many of the reviews to explain as well.")] = 16,
    work: Annotated[Path, typer.Option(help="Holds the verdicts. Empty it after a change.")] = Path(
        "runs/replies"
    ),
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    model = ICEM.load("restaurant")
    briefs = briefs_of(model, data, reviews)
    log = work / f"{data.stem}-{Path(llm).name}-{'prompt' if prompt_only else 'verified'}.jsonl"
    if not log.exists() or len(log.read_text().splitlines()) < len(briefs):
        generate(*writers(model, llm, prompt_only), briefs, 2 * timed, log)
    rows = [json.loads(line) for line in log.read_text().splitlines()][: len(briefs)]
    log.with_suffix(".judged").write_text(json.dumps(report(model.task, rows, load_judge())))


if __name__ == "__main__":
    typer.run(main)
