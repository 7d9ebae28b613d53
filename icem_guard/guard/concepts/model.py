"""A trained model's concept."""

from pydantic import Field

from icem_guard.guard.concepts.base import Loading
from icem_guard.guard.concepts.scored import Scored
from icem_guard.guard.concepts.scorers import ModelScorer, Scorer
from icem_guard.guard.definition.fields import Text, blamed_on


class ModelConcept(Scored):
    """A trained model finds one of its concepts in a sentence."""

    model: Text = Field(description="A shipped model, a repository, or a folder named from this file.")
    concept: Text | None = Field(default=None, description="The model's name for it, if that differs.")
    statement: Text | None = Field(
        default=None, description="The statement that the model was distilled from."
    )

    _meaning: str

    def make_scorer(self, loading: Loading, whole: bool) -> Scorer:
        with blamed_on("model"):
            trained = loading.readers.model(self.model)
        task = trained.model.task
        with blamed_on("concept"):
            concept = task.match_concept(self.concept or loading.name, f"of the model '{self.model}'")
        self._meaning = self.statement or task.concepts[concept].statement
        return ModelScorer(trained, concept, whole)

    def reads_whole(self, permission: bool) -> bool:
        return permission and self.statement is not None

    @property
    def meaning(self) -> str:
        return self._meaning

    @property
    def cost(self) -> int:
        return 2
