"""The window's state without a window: the test's own thread stands in for Qt's."""

from queue import SimpleQueue

from cxrviewer.review.state.viewer_model import ViewerModel
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store


class HeadlessViewer(ViewerModel):
    def __init__(self, store_path, *paths):
        self._posted = SimpleQueue()
        super().__init__(Store(Database(store_path)), self._posted.put)
        self.sessions.rename_reader("Dr Test")
        if paths:
            self.open(paths)
        self.settle()

    def settle(self):
        """Run what the workers post, until they have nothing left to do."""
        for _ in range(3):
            stored = []
            self.storage.run(lambda: True, stored.append)
            while not (stored and self._is_idle()):
                self._posted.get(timeout=20)()
        self.worklist.arrange()
        return self

    def _is_idle(self):
        loaded = [each for each in self.selection.on_screen if not each.film.error]
        analysed = all(each._examined or each.problem for each in loaded) and not self.queue.left
        return analysed and not (self.index.scans or self.editor.pending)

    def go_to(self, name):
        """Show the film whose path ends so."""
        films = ((study, film) for study in self.index.studies.values() for film in study.films)
        self.selection.select(*next(pair for pair in films if pair[1].location.path.match(name)))
        return self.settle().selection.study

    def sign_normal(self):
        self.verdicts.toggle_normal()
        self.settle().signing.sign()
        return self.settle()

    def groups(self):
        return sorted(sorted(film.location.name for film in study.films) for study in self.index.studies.values())
