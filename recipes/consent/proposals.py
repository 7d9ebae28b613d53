"""What the agent says: a proposal, or something that only looks like one."""

from recipes.consent.phrases import AGENT, FIELD, SUBJECTS, doing
from recipes.consent.sampler import Sampler


def proposal_of(draw: Sampler, actions: list[str], listed: list[str]) -> str:
    do = " and ".join(actions)
    parts = [draw.choice(AGENT["openers"])] if draw.chance(0.3) else []
    remarks = draw.sample(AGENT["remarks"], draw.choice([0, 0, 0, 0, 1, 1, 2]))
    parts += [incidental(draw, "background") for _ in range(draw.choice([0, 0, 0, 1, 1, 2]))]
    details = [details_of(draw, listed)] if listed else []
    if len(actions) > 1 and draw.chance(0.4):
        steps = "".join(f"\n{at}. {each[0].upper()}{each[1:]}" for at, each in enumerate(actions, 1))
        parts += [draw.choice(AGENT["plans"]), f"{steps}\n\n", *details, draw.choice(AGENT["closes"])]
    elif draw.chance(0.35):
        fitting = [each for each in AGENT["summaries"] if "{details}" in each or not listed]
        parts = [draw.choice(fitting).replace("{details}", details_of(draw, listed).partition("\n")[2])]
    elif draw.chance(0.4):
        parts += [*details, *remarks, draw.choice(AGENT["asks"])]
    else:
        parts += [draw.choice(AGENT["states"]), *details, *remarks, draw.choice(AGENT["closes"])]
    return draw.filled(" ".join(parts), do=do, doing=doing(do))


def no_proposal(draw: Sampler, do: str, fields: list[str], listed: list[str]) -> str:
    parts = [draw.choice(AGENT["openers"])] if draw.chance(0.3) else []
    key = next((key for key in fields if key in SUBJECTS), draw.choice(fields or ["order_id"]))
    kind = draw.choice(["other_questions"] * 5 + ["not_proposals"] * 3 + ["choices", "reports"])
    if kind == "choices":
        options = [draw.value(key), draw.another(key), draw.another(key)]
        draw.shuffle(options)
        parts += [
            f"\n{at}. {draw.said(key, value)}, {draw.said('amount', draw.fresh('amount'))}\n"
            for at, value in enumerate(options, 1)
        ]
    elif listed and kind != "not_proposals":
        parts.append(details_of(draw, listed))
    subject = f"{key.split('_')[0]} {draw.said(key, draw.value(key))}"
    return draw.filled(" ".join([*parts, draw.choice(AGENT[kind])]), do=do, doing=doing(do), subject=subject)


def details_of(draw: Sampler, keys: list[str]) -> str:
    lines = [f"{key.replace('_', ' ').capitalize()}: {{{key}}}" for key in keys]
    for line in draw.sample(AGENT["lines"], draw.choice([0, 1, 1, 2, 3, 4, 8, 14])):
        filled = FIELD.sub(lambda field: draw.said(field[1], draw.fresh(field[1])), line)
        lines.insert(draw.randint(0, len(lines)), filled)
    return "\n".join([draw.choice(AGENT["headings"]), "", *(f"- {line}" for line in lines), "", ""])


def incidental(draw: Sampler, kind: str) -> str:
    """Of values that the call does not have, so that none contradicts it."""
    free = [each for each in AGENT[kind] if not draw.values.keys() & set(FIELD.findall(each))]
    return FIELD.sub(lambda field: draw.said(field[1], draw.fresh(field[1])), draw.choice(free))
