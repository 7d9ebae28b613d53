import pytest

from icem_guard import ICEMError
from icem_guard.reading.encoders.choice import check_encoder
from icem_guard.reading.encoders.transformer import choose_prompt


@pytest.mark.parametrize(
    ("prompts", "default"),
    [
        ({"query": "no", "Classification": "yes", "PairClassification": "no"}, None),
        ({"query": "", "pair-classification": "no", "CLASSIFICATION": "yes"}, None),
        ({"query": "", "document": "", "text_classification": "yes"}, None),
        ({"query": "", "retrieval.passage": "no", "retrieval.query": "yes"}, None),
        ({"search_document": "no", "Search_Query": "yes"}, "document"),
        ({"classification": "no", "sts": "yes"}, "sts"),
    ],
)
def test_an_encoders_prompt_is_found_however_its_key_is_spelled(prompts, default):
    assert choose_prompt(prompts, default) == "yes"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"config.json": "{}", "pytorch_model.bin": ""}, "no safetensors weights"),
        ({"config.json": '{"model_type": "model2vec"}', "model.safetensors": ""}, "static embedding"),
        (
            {"modules.json": '[{"type": "models.StaticEmbedding"}]', "model.safetensors": ""},
            "static embedding",
        ),
    ],
)
def test_an_encoder_that_cannot_serve_is_refused_with_the_reason_before_any_work(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ICEMError, match=message):
        check_encoder(str(tmp_path), None)
