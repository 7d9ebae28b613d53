"""The chain with a GGUF file, through langchain-community's ChatLlamaCpp. It needs the llamacpp extra.

python chains/llamacpp_chat.py MODEL.gguf "The soup was cold and we waited an hour for it."
"""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from icem_guard.langchain import ICEMChain


def chat_model(path: Path | str, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # langchain-community warns that it is being retired.
        from langchain_community.chat_models import ChatLlamaCpp
    return ChatLlamaCpp(model_path=str(path), n_batch=512, temperature=0, verbose=False, **options)


def main(
    gguf: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An instruction-tuned LLM.")],
    review: Annotated[str, typer.Argument()] = "The soup was cold and we waited an hour for it.",
) -> None:
    """Decide about a review, and have the LLM explain the rule."""
    verdict = ICEMChain.load("restaurant", llm=chat_model(gguf)).invoke({"review": review})
    print(f"{verdict.label}: {verdict.explanation}")


if __name__ == "__main__":
    typer.run(main)
