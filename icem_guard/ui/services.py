"""What all visitors share: the models on offer, the LLM, the annotator, and the queues for slow work."""

import logging
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icem_guard.compute.resources import shipped_models
from icem_guard.errors import ICEMError
from icem_guard.llms import DEFAULT_LLM, names_chat_model
from icem_guard.logic.results import Verdict
from icem_guard.model import ICEM
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.saved.folders import read_model
from icem_guard.saved.locations import locate
from icem_guard.tables.table import distinct_names
from icem_guard.ui.jobs import Job, JobQueue

if TYPE_CHECKING:
    from icem_guard.langchain import ICEMChain

logger = logging.getLogger(__name__)

_FIRST_SHIPPED = "restaurant"
_EXAMPLE_FILE = "example.txt"
# So that one call which stalls does not hold up every visitor.
_REMOTE_CALLS_AT_ONCE = 4


@dataclass(frozen=True)
class ListedModel:
    name: str
    # What to give `ICEM.load`.
    source: str
    model: ICEM
    example: str = ""


class Services:
    def __init__(
        self,
        models: Sequence[str] = (),
        *,
        llm: str | None = None,
        annotator: str | None = None,
        device: str | None = None,
    ) -> None:
        self.llm, self.device, self.annotator_source = llm or DEFAULT_LLM, device, annotator
        self.writing = JobQueue("the LLM", _REMOTE_CALLS_AT_ONCE if names_chat_model(self.llm) else 1)
        self.reading = JobQueue("a file")
        self.training = JobQueue("training")
        self.guarding = JobQueue("a guard")
        # Deciding again on a file that has been read is quick, and should not wait behind another's reading.
        self.deciding = JobQueue("an edit to be tried")
        # Every visitor opens on a model's example, so its verdict is written once.
        self.example_verdicts: dict[Hashable, Job[Verdict]] = {}
        self._sources = _sources_by_name(models)
        self._folders = {name: locate(source) for name, source in self._sources.items()}
        self._opened: dict[str, ListedModel] = {}
        self._opening = {name: threading.Lock() for name in self._folders}
        # An LLM stays loaded for as long as some chain holds it.
        self._first_chain: ICEMChain | None = None
        self._annotator: Annotator | None = None
        self._loading_llm, self._loading_annotator = threading.Lock(), threading.Lock()

    @property
    def names(self) -> list[str]:
        return list(self._folders)

    @property
    def llm_ready(self) -> bool:
        return self._first_chain is not None

    def open(self, name: str) -> ListedModel:
        """A visitor's choice is only ever looked up, so it cannot name a path or a repository."""
        if name not in self._folders:
            raise ICEMError("That model is not on offer. Choose one from the list.")
        folder = self._folders[name]
        with self._opening[name]:
            if name not in self._opened:
                try:
                    model = self.load(folder)
                except ICEMError as error:
                    raise ICEMError(str(error).replace(str(folder), name)) from None
                example = folder / _EXAMPLE_FILE
                text = example.read_text("utf-8", "replace").strip() if example.is_file() else ""
                source = self._sources[name]
                shown = f"./{short}" if (short := _folder_name(source)) else source
                self._opened[name] = ListedModel(name, shown, model, text)
            return self._opened[name]

    def load(self, folder: Path, *, trained_here: bool = False) -> ICEM:
        """It may send texts to a provider only if that is, or was, the page's own annotator."""
        spec, remote = read_model(locate(folder))[0].manifest.annotator, None
        if spec and names_chat_model(spec.source) and (trained_here or spec.source == self.annotator_source):
            remote = spec.source
        return ICEM.load(folder, device=self.device, annotator=remote)

    def annotator(self) -> Any:
        """Loaded once. The library takes it wherever it takes an annotator's name."""
        with self._loading_annotator:
            self._annotator = self._annotator or load_annotator(self.annotator_source, self.device)
            return self._annotator

    @property
    def annotator_name(self) -> str | None:
        """What loads the same annotator elsewhere. None for the default."""
        source = self.annotator_source
        return str(Path(source).resolve()) if source and Path(source).exists() else source

    @property
    def annotator_for_files(self) -> str | None:
        """A file may name only a local model."""
        name = self.annotator_name
        return None if name and names_chat_model(name) else name

    def chain(self, model: ICEM, instruction: str = "") -> "ICEMChain":
        """Cheap once the LLM is loaded. A load that failed is tried again."""
        with self._loading_llm:
            from icem_guard.langchain import ICEMChain

            chain = ICEMChain(model, llm=self.llm, device=self.device, instruction=instruction or None)
            self._first_chain = self._first_chain or chain
            return chain

    def load_llm_behind(self) -> None:
        def load(_: Any) -> None:
            try:
                self.chain(self.open(self.names[0]).model)
            except ICEMError as error:
                logger.warning("The page works, but it cannot explain. %s", error)

        self.writing.submit(load)


def _sources_by_name(named: Sequence[str]) -> dict[str, str]:
    """The named models come first, and never take a shipped one's name."""
    shipped = sorted(shipped_models(), key=lambda name: name != _FIRST_SHIPPED)
    sources = list(dict.fromkeys([*shipped, *named]))
    names, _ = distinct_names(_folder_name(source) or source for source in sources)
    name_of = dict(zip(sources, names, strict=True))
    return {name_of[source]: source for source in [*named, *shipped]}


def _folder_name(source: str) -> str | None:
    """A folder goes by its last part, since visitors need not know where it is."""
    path = Path(source).expanduser()
    return path.resolve().name if source not in shipped_models() and path.exists() else None
