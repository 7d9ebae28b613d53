"""An owner's work with one model. It is still there after a look at another."""

from typing import Any

from icem_guard.model import ICEM
from icem_guard.ui.jobs import Job
from icem_guard.ui.services import ListedModel, Services
from icem_guard.ui.state.corrections import Corrections
from icem_guard.ui.state.editing import PolicyEditor
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.runs import Run
from icem_guard.ui.state.sheets import Sheet
from icem_guard.ui.state.store import Store


class ModelState:
    def __init__(self, listed: ListedModel, store: Store, services: Services) -> None:
        self.listed, self._store, self._services = listed, store, services
        self.editor = PolicyEditor(listed, store, services)
        # The data file under the kept policy, and under the draft.
        self.run: Run | None = None
        self.trial: Run | None = None
        self._results: tuple[object, Results] | None = None

    @property
    def model(self) -> ICEM:
        """Under the policy that has been kept."""
        return self.editor.kept

    @property
    def jobs(self) -> list[Job[Any]]:
        return [run.job for run in (self.run, self.trial) if run and run.job]

    @property
    def is_halted(self) -> bool:
        return any(run and _halted(run) for run in (self.run, self.trial))

    def follow(self, sheet: Sheet | None) -> None:
        """Brings both runs in line with the file and the policy, so that no old decision stays on show."""
        earlier, self.run, self.trial = [run for run in (self.run, self.trial) if run], None, None
        try:
            if sheet and sheet.text_column:
                self.run = self._run_of(self.model, sheet, earlier)
                if self.editor.draft:
                    self.trial = self._run_of(self.editor.draft, sheet, [self.run, *earlier])
        finally:
            for run in earlier:
                if run not in (self.run, self.trial):
                    run.stop()

    def results(self) -> Results | None:
        """The same ones for as long as they hold, since filtering should not build every row again."""
        if (run := self.run) is None:
            return None
        corrections = Corrections(self._store, run.sheet, self.model.decider.parts.task)
        basis = run, len(run.predictions), run.sheet, run.sheet.choices, dict(corrections.by_position)
        if self._results is None or self._results[0] != basis:
            self._results = basis, Results(run, corrections)
        return self._results[1]

    def stop(self) -> None:
        for job in self.jobs:
            job.cancel()

    def resume(self) -> None:
        """Rows that were read before a cancel are not read again."""
        self.run, self.trial = (
            Run(run.model, run.sheet, [run]).start(self._services) if run and _halted(run) else run
            for run in (self.run, self.trial)
        )

    def _run_of(self, model: ICEM, sheet: Sheet, earlier: list[Run]) -> Run:
        same = next((run for run in earlier if run.is_of(model, sheet)), None)
        if same is None:
            return Run(model, sheet, earlier).start(self._services)
        same.sheet = sheet  # It may have been opened anew since.
        return same


def _halted(run: Run) -> bool:
    return not run.finished and not (run.job and run.job.active)
