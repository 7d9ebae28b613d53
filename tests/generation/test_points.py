import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEM, Prediction, Rule, Task
from icem_guard.generation.brief import Brief
from icem_guard.generation.points import points_of
from icem_guard.generation.reply_checks import ReplyChecker
from icem_guard.generation.words import said_back

TEXT = "My kettle leaks."


def brief_of(guidance, rule="broken => urgent", score=0.9):
    concepts = {
        "broken": {"statement": "The product is faulty.", "guidance": guidance},
        "late": {"statement": "It came late.", "guidance": "Apologise for the delay."},
    }
    task = Task(name="shop", input="message", labels=("urgent", "routine"), concepts=concepts)
    evidence = {"broken": (0, 15)} if score > 0.5 else {}
    scores = {"broken": score, "late": 0}
    prediction = Prediction(label=None, confidence=0, concepts=scores, evidence=evidence, fingerprint="")
    return Brief.of(task, TEXT, prediction, Rule.parse(rule), {})


def plain(guidance, instruction="Reply.", **options):
    return [point.plain for point in points_of(brief_of(guidance, **options), instruction)]


NOTED = "We have noted what you told us."


@pytest.mark.parametrize(
    ("guidance", "sentences"),
    [
        (None, [NOTED]),
        ("Apologize to the customer for the fault", ["We apologise for the fault."]),
        ("Say that billing will review it. Promise nothing.", [NOTED, "Billing will review it."]),
        (
            "Apologise and ask for their order number.",
            ["We apologise.", "Could you send us your order number?"],
        ),
        ("Thank them; never blame the courier.", ["Thank you."]),
        (
            "Tell the customer to unplug it, then ask how old it is.",
            [NOTED, "Please unplug it.", "Could you tell us how old it is?"],
        ),
        ("Tell them we are on it.", [NOTED, "We are on it."]),
        ("Our repairs take 5 days.", [NOTED, "Our repairs take 5 days."]),
        ("Repairs are free.", [NOTED, "Repairs are free."]),
        ("Escalate to an engineer.", [NOTED, "We will escalate to an engineer."]),
        ("Explain how to descale it.", [NOTED, ""]),
    ],
)
def test_each_step_of_guidance_is_a_point(guidance, sentences):
    assert plain(guidance) == sentences


def test_a_negated_literal_gives_no_guidance():
    assert plain("Apologise.", rule="broken & ~late => urgent") == ["We apologise."]
    assert plain("Apologise.", rule="~late => routine") == ["Thank you for your message."]


def test_a_concept_that_the_text_lacks_is_hedged_and_no_llm_is_asked():
    [point] = points_of(brief_of("Apologise for the fault.", score=0.1), "Reply.")
    assert (point.plain, point.openings) == ("We are sorry if the product is faulty.", ())


def test_a_note_about_the_writer_does_not_address_them():
    assert plain("Apologise.", "Write a ticket note.") == [
        'The writer wrote: "My kettle leaks".',
        "To do: Apologise.",
    ]


@given(
    st.lists(
        st.sampled_from(
            ["Say that", "Thank", "them", "{rest}", "{", ".", ";", "and", "ask", "\n", "好", "no"]
        ),
        min_size=1,
    )
)
def test_any_guidance_gives_a_point_that_takes_up_the_quote(parts):
    points = points_of(brief_of(f"{' '.join(parts)} x"), "Reply.")
    assert any(any(point.openings) and point.quote == "My kettle leaks" for point in points)


@pytest.mark.parametrize(
    ("ending", "check"),
    [
        ("your kettle leaks.", None),
        ("your kettle dropped the wifi.", "reply_own_words"),
        ("your kettle cost 40 euros.", "reply_facts"),
        ("you feel that way.", "reply_points"),
        ("my kettle leaks.", "reply_facts"),
    ],
)
def test_a_led_sentence_is_held_to_its_point(ending, check):
    brief, opening = brief_of("Apologise."), "We are sorry that"
    [point] = points_of(brief, "Reply.")
    fault = ReplyChecker(brief, "Reply.", None, None).of_led(f"{opening} {ending}", point, opening)
    assert (fault and fault.check) == check


def test_a_word_of_feeling_alone_does_not_take_up_a_point():
    brief = brief_of("Apologise for the bad kettle.")
    [point] = points_of(brief, "Reply.")
    fault = ReplyChecker(brief, "Reply.", None, None).of_led(
        "Sorry that you had a bad time.", point, "Sorry that"
    )
    assert fault.check == "reply_points"


def test_a_quote_is_said_back_to_its_writer():
    assert said_back("I was told my US order is with you") == "you were told your US order is with us"
    assert said_back("You lost it, and I'm off your list") == "we lost it, and you're off our list"


@pytest.mark.parametrize("name", ["restaurant", "restaurant-llm", "support"])
def test_every_shipped_concept_has_guidance(name):
    assert all(concept.guidance for concept in Task.load(name).concepts.values())


def test_rewording_guidance_keeps_the_fingerprint(restaurant, tmp_path):
    restaurant.save(tmp_path)
    task = tmp_path / "task.yaml"
    task.write_text(task.read_text().replace("Apologise for the noise.", "Offer a quiet table."))
    edited = ICEM.load(tmp_path, device="cpu")
    assert edited.task.concepts["bad_noise"].guidance == "Offer a quiet table."
    assert edited.fingerprint == restaurant.fingerprint
