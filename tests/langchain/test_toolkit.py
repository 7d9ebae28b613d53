import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from icem_guard import ICEMError, Rule
from icem_guard.langchain import ICEMToolkit
from tests.support.lists import with_list

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
EXAMPLES = {"classify": {"text": BAD}, "explain": {"text": BAD}, "counterfactual": {"text": BAD}, "rules": {}}
KINDS = [pytest.param(kind, marks=[pytest.mark.slow] * (kind == "explain")) for kind in EXAMPLES]


def by_kind(toolkit):
    return {tool.name.removeprefix("restaurant_"): tool for tool in toolkit.get_tools()}


def call(tool, **arguments):
    return tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": arguments})


@pytest.fixture(scope="module")
def tools(critic):
    remote_llm = FakeListChatModel(responses=["Not the JSON that was asked for."])
    return by_kind(ICEMToolkit(critic, llm=remote_llm))


class EachTool:
    @pytest.fixture(autouse=True, params=KINDS)
    def _choose(self, request, tools):
        self.chosen, self.example = tools[request.param], EXAMPLES[request.param]

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return self.example


class TestStandardUnit(EachTool, ToolsUnitTests):
    pass


class TestStandardIntegration(EachTool, ToolsIntegrationTests):
    pass


def test_descriptions_come_from_the_task(tools):
    assert all(
        "review" in tool.description and "negative, positive" in tool.description for tool in tools.values()
    )
    assert "bad_noise" in tools["explain"].description


async def test_an_agent_reads_short_text_and_the_application_gets_the_object(critic, tools, talk, calls):
    chat = talk([calls(BAD, name="restaurant_classify"), "Done."], tools=list(tools.values()))
    message = (await chat.say("Go."))["messages"][2]
    assert "bad_food => negative" in message.text and len(message.text) < 300
    assert message.artifact == critic.predict(BAD)
    assert chat.history()[2] == message.text


def test_the_counterfactual_names_the_concept_to_change(tools):
    message = call(tools["counterfactual"], text=BAD)
    assert "bad_food were false" in message.text
    assert message.artifact.prediction.label == "positive"


def test_rules_are_listed_with_their_source(critic, tools):
    message = call(tools["rules"])
    assert message.text.startswith("bad_food => negative (pinned)")
    assert message.artifact == critic.rules()


@pytest.mark.slow
def test_explaining_under_a_rule_changes_no_later_decision(tools):
    before = call(tools["classify"], text=BAD).artifact
    message = call(tools["explain"], text=BAD, rule="bad_food => positive")
    assert message.artifact.rule == Rule.parse("bad_food => positive")
    assert "the model says: negative" in message.text
    assert call(tools["classify"], text=BAD).artifact == before


@pytest.mark.parametrize(
    ("kind", "arguments", "advice"),
    [
        ("classify", {"text": " "}, "The text is empty."),
        ("classify", {}, "'text' is missing"),
        ("classify", {"text": BAD, "policy": "x"}, "unknown key 'policy'. This tool takes: text."),
        ("counterfactual", {"text": 3}, "valid string"),
        ("explain", {"text": BAD, "rule": "bad_fod => negative"}, "Did you mean 'bad_food'?"),
    ],
)
def test_a_bad_argument_gets_advice_and_loads_no_llm(critic, tmp_path, kind, arguments, advice):
    tool = by_kind(ICEMToolkit(model=critic, llm=str(tmp_path / "absent.gguf")))[kind]
    message = call(tool, **arguments)
    assert message.status == "error" and advice in message.text


def test_a_model_with_no_labels_is_refused(restaurant):
    with pytest.raises(ICEMError, match="has no labels"):
        ICEMToolkit(with_list(restaurant, [], labels=(), none_of_these=None))
