"""`icem-guard explain`."""

from typing import Annotated, Literal

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.logic.results import Verdict
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.texts import check_text
from icem_guard.logic.wording import printable
from icem_guard.model import ICEM


def explain(
    model: options.ModelArgument,
    text: Annotated[str, Argument(help="The text to decide on.")],
    rule: Annotated[
        str | None, Option(help="Also explain under this rule, such as 'bad_service => negative'.")
    ] = None,
    instruction: Annotated[
        str | None, Option(help="Also write a reply, such as 'Reply to the diner as the manager.'")
    ] = None,
    guard: Annotated[str | None, Option(help="A guard's file or name. It checks the reply.")] = None,
    llm: options.LLMOption = None,
    control: Annotated[
        Literal["prompt", "constrained", "verified"], Option(help="How firmly the LLM is held to the rule.")
    ] = "verified",
    policy: options.PolicyOption = None,
    as_json: Annotated[bool, Option("--json", help="Print each verdict as one line of JSON.")] = False,
    device: options.DeviceOption = None,
) -> None:
    """Decide on one text, and have an LLM explain the decision, or reply, by its rule."""
    # A slip in the text or the rule should not wait for an LLM to load.
    check_text(text)
    loaded = ICEM.load(model, policy, device=device)
    parsed = None if rule is None else Rule.parse(rule, loaded.task)
    from icem_guard.langchain.chain import ICEMChain

    chain = ICEMChain(loaded, llm=llm, instruction=instruction, guard=guard, control=control, device=device)
    question = {loaded.task.input: text, "rule": parsed}
    verdicts = chain.compare(question) if parsed else [chain.invoke(question)]
    if as_json:
        print("\n".join(verdict.model_dump_json() for verdict in verdicts))
        return
    found = [
        f"{name} {score:.2f}" for name, score in verdicts[0].prediction.concepts.items() if score > TRUE_ABOVE
    ]
    print(printable(f"Concepts: {', '.join(found) or 'none found'}"))
    if not loaded.task.labels:
        print(printable(verdicts[0].explanation))
        return
    for verdict in verdicts:
        print("", *map(printable, _lines(verdict)), sep="\n")


def _lines(verdict: Verdict) -> list[str]:
    lines = [
        "Under your rule" if verdict.bypassed else "The model's decision",
        f"  Label: {verdict.label or 'no decision'}",
    ]
    if verdict.rule or verdict.prediction.equation:
        lines.append(
            f"  Rule: {verdict.rule}" if verdict.rule else f"  Equation: {verdict.prediction.equation}"
        )
    if not verdict.bypassed:
        lines += [f"  Rival: {rival}" for rival in verdict.prediction.rivals]
    lines.append(f"  Explanation: {verdict.explanation}")
    if verdict.reply:
        lines.append(f"  Reply: {verdict.reply}")
    lines += [
        f'  Evidence for {reason.concept}: "{reason.quote}"' for reason in verdict.reasons if reason.quote
    ]
    failed = [check.detail for check in verdict.checks if not check.passed]
    noted = " ".join([verdict.explanation, *verdict.notes])
    lines += [f"  Failed check: {detail}" for detail in failed if detail not in noted]
    if verdict.fell_back:
        lines.append("  The LLM's words were not accepted, so this explanation is built from the rule.")
    return lines + [f"  Note: {note}" for note in verdict.notes if note not in verdict.explanation]
