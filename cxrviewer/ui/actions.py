"""Every action, declared once. Menus, toolbar and the shortcut sheet all come from this table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QToolBar

from cxrviewer import SAMPLE_FILM
from cxrviewer.analysis.maps.methods import METHODS
from cxrviewer.ui.theme import icon

if TYPE_CHECKING:
    from cxrviewer.ui.window import MainWindow


@dataclass(frozen=True)
class Action:
    id: str
    text: str
    keys: str
    """Separated by spaces."""
    run: Callable[[MainWindow], object]
    icon: str = ""
    """An action with an icon is on the toolbar."""
    checked: Callable[[MainWindow], bool] | None = None
    needs_film: bool = True
    repeats: bool = False
    """Whether holding the key repeats it. Never for one that changes a read."""


Anytime = partial(Action, needs_film=False)


def _toggle(name: str, text: str, keys: str, icon: str = "") -> Action:
    return Anytime(name, text, keys, lambda w: w.display.toggle(name), icon, lambda w: getattr(w.display, name))


def _tool(kind: str, text: str, keys: str) -> Action:
    return Action(kind, text, keys, lambda w: w.take_tool(kind), kind, lambda w: w.display.tool == kind)


def _method(name: str) -> Action:
    return Anytime(name, name, "", lambda w: w.use_method(name), checked=lambda w: w.display.method == name)


def _pan(side: str, x: int, y: int) -> Action:
    return Action(f"pan_{side}", f"Look {side}", f"Shift+{side.title()}", lambda w: w.stage.pan(x, y), repeats=True)


# None is a separator.
MENUS: dict[str, list[Action | None]] = {
    "&File": [
        Anytime("open_files", "Open files…", "Ctrl+O", lambda w: w.dialogs.open_files(), "open"),
        Anytime("open_folder", "Open a folder…", "Ctrl+Shift+O", lambda w: w.dialogs.open_folder()),
        Anytime("open_sample", "Open the sample film", "", lambda w: w.station.open([SAMPLE_FILM])),
        Anytime("rescan", "List the files again", "F5", lambda w: w.station.resume(w.station.session)),
        Anytime("close_all", "Close the worklist", "Ctrl+W", lambda w: w.station.leave_session()),
        None,
        Action("export_film", "Report or DICOM…", "Ctrl+E", lambda w: w.exchange.export_film(), "report"),
        Action("copy_draft", "Text draft…", "Ctrl+Shift+C", lambda w: w.exchange.copy_draft()),
        Action("save_view", "Save the view as PNG…", "Ctrl+S", lambda w: w.exchange.save_view()),
        None,
        Anytime("quit", "Quit", "Ctrl+Q", lambda w: w.close()),
    ],
    "&Session": [
        Anytime("new_session", "New session…", "Ctrl+N", lambda w: w.dialogs.new_session()),
        Anytime("sessions", "Resume or delete a session…", "Ctrl+R", lambda w: w.dialogs.sessions()),
        Anytime("reader", "Reader's name…", "", lambda w: w.dialogs.reader()),
        None,
        Anytime("summary", "Summary…", "Ctrl+U", lambda w: w.dialogs.summary()),
        Anytime("export_session", "Export as CSV…", "", lambda w: w.exchange.export_session()),
        Anytime("export_labels", "Export labels for training…", "", lambda w: w.dialogs.export_labels()),
    ],
    "&Go": [
        Anytime("next_study", "Next study", "Right PgDown", lambda w: w.station.step_study(1), repeats=True),
        Anytime("previous_study", "Previous study", "Left PgUp", lambda w: w.station.step_study(-1), repeats=True),
        Anytime("next_film", "Next image of the study", ".", lambda w: w.station.step_film(1)),
        Anytime("previous_film", "Previous image of the study", ",", lambda w: w.station.step_film(-1)),
        Anytime("search", "Search the worklist", "/ Ctrl+F", lambda w: w.search()),
    ],
    "&View": [
        Action("fit", "Fit", "F", lambda w: w.stage.fit(), "fit"),
        Action("actual_size", "1:1", "1", lambda w: w.stage.actual_size()),
        Action("zoom_in", "Zoom in", "+ =", lambda w: w.stage.zoom(1.25), repeats=True),
        Action("zoom_out", "Zoom out", "-", lambda w: w.stage.zoom(0.8), repeats=True),
        _pan("left", 1, 0),
        _pan("right", -1, 0),
        _pan("up", 0, 1),
        _pan("down", 0, -1),
        _toggle("magnifier", "Magnifier", "M", "magnifier"),
        None,
        Action("next_preset", "Next window preset", "W", lambda w: w.stage.next_preset()),
        Action("invert", "Invert", "I", lambda w: w.stage.invert(), "invert"),
        Action("rotate", "Rotate right", "R", lambda w: w.stage.rotate(1), "rotate"),
        Action("rotate_left", "Rotate left", "Shift+R", lambda w: w.stage.rotate(-1)),
        Action("flip", "Flip", "X", lambda w: w.stage.flip(), "flip"),
        Action("reset", "Reset the view", "0", lambda w: w.stage.reset(), "reset"),
        None,
        Action("prior", "Prior film", "P", lambda w: w.step_prior(), "prior", lambda w: bool(w.station.prior)),
        _toggle("other_view", "The study's other view beside it", "B"),
        _toggle("planes", "The file's overlay planes", "Shift+O"),
        _toggle("hide_identity", "Hide patient identity", "Z", "identity"),
        Action("tags", "DICOM tags…", "D", lambda w: w.dialogs.tags()),
        Anytime(
            "worklist", "Worklist", "F9", lambda w: w.toggle_worklist(), checked=lambda w: not w.worklist.isHidden()
        ),
        Anytime("full_screen", "Full screen", "F11", lambda w: w.toggle_full_screen()),
    ],
    "F&indings": [
        Action("next_finding", "Next finding", "Down", lambda w: w.findings.step(1), repeats=True),
        Action("previous_finding", "Previous finding", "Up", lambda w: w.findings.step(-1), repeats=True),
        _toggle("unlikely", "List unlikely findings", "U"),
        None,
        _toggle("overlays", "Show heatmap and contours", "H", "heat"),
        _toggle("contour", "Contour in place of heatmap", "C"),
        _toggle("all_flags", "All flags as contours", "A", "flags"),
        _toggle("top_four", "Top four side by side", "4", "four"),
        _toggle("organs", "Outline lungs and heart", "O"),
        None,
        Anytime("next_method", "Next heatmap method", "J", lambda w: w.next_method()),
        *map(_method, METHODS),
        None,
        Action("anyway", "Analyse a declined image anyway", "Shift+A", lambda w: w.station.analyse_anyway()),
        Anytime("packs", "Models: choose and compare…", "Ctrl+M", lambda w: w.dialogs.packs()),
    ],
    "&Read": [
        Action("present", "Finding is present", "Y", lambda w: w.mark(True)),
        Action("absent", "Finding is absent", "N", lambda w: w.mark(False)),
        Action("unmark", "Clear the verdict", "Backspace", lambda w: w.mark(None)),
        Action("note", "Write a note", "T", lambda w: w.write_note()),
        Action("sign", "Sign, next study", "Return Enter Ctrl+Return", lambda w: w.sign()),
        Action("amend", "Amend a signed read", "E", lambda w: w.desk.amend()),
        Anytime("history", "History of this read…", "Shift+E", lambda w: w.dialogs.history()),
    ],
    "&Measure": [
        _tool("length", "Length", "L"),
        _tool("angle", "Angle", "G"),
        _tool("ellipse", "Ellipse", "S"),
        _tool("arrow", "Arrow with text", "Q"),
        Action(
            "ctr", "Cardiothoracic ratio", "K", lambda w: w.measure_ratio(), "ratio", lambda w: w.display.tool == "ctr"
        ),
        Anytime("put_down", "Put the tool down", "Esc", lambda w: w.take_tool(None)),
        None,
        Action("erase", "Delete the chosen measurement", "Del", lambda w: w.desk.erase(w.stage.main.selected or "")),
        Action("undo", "Undo", "Ctrl+Z", lambda w: w.desk.undo()),
        Action("redo", "Redo", "Ctrl+Shift+Z Ctrl+Y", lambda w: w.desk.redo()),
    ],
    "&PACS": [
        Anytime("query_pacs", "Find studies…", "Ctrl+P", lambda w: w.exchange.query_pacs()),
        Action("fetch_priors", "Fetch this patient's priors", "Shift+P", lambda w: w.exchange.fetch_priors()),
        Action("send_results", "Send results…", "", lambda w: w.exchange.send_results()),
        Anytime("set_up_pacs", "Set up…", "", lambda w: w.exchange.set_up_pacs()),
    ],
    "&Help": [
        Anytime("shortcuts", "Keys and mouse", "F1", lambda w: w.dialogs.shortcuts()),
        Anytime("about", "About cxrviewer", "", lambda w: w.dialogs.about()),
    ],
}
MOUSE = {
    "Window and level": "Left drag",
    "Pan": "Middle drag, or Shift and left drag",
    "Zoom": "Right drag, or Ctrl and wheel",
    "Step through a study's images; zoom if there is one": "Wheel",
}


def key_names(action: Action) -> str:
    return ", ".join(QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in action.keys.split())


class Actions:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._made: dict[str, tuple[Action, QAction]] = {}
        self.toolbar = QToolBar("Tools", movable=False)
        self.toolbar.toggleViewAction().setVisible(False)
        self.menus = {title: window.menuBar().addMenu(title) for title in MENUS}
        for title, actions in MENUS.items():
            for action in actions:
                self.menus[title].addAction(self._make(action)) if action else self.menus[title].addSeparator()
            if tools := [self._made[action.id][1] for action in actions if action and action.icon]:
                self.toolbar.addActions(tools)
                self.toolbar.addSeparator()

    def trigger(self, id: str) -> None:
        self._made[id][1].trigger()

    def refresh(self) -> None:
        has_film = self._window.desk.picture is not None
        for action, made in self._made.values():
            made.setEnabled(has_film or not action.needs_film)
            if action.checked:
                made.setChecked(action.checked(self._window))

    def _make(self, action: Action) -> QAction:
        made = QAction(action.text, self._window, checkable=action.checked is not None, autoRepeat=action.repeats)
        made.setShortcuts([QKeySequence(key) for key in action.keys.split()])
        made.setToolTip(f"{action.text} ({key_names(action)})")
        if action.icon:
            made.setIcon(icon(action.icon))
            made.setIconVisibleInMenu(False)
        made.triggered.connect(lambda: action.run(self._window))
        made.triggered.connect(self.refresh)
        self._window.addAction(made)
        self._made[action.id] = action, made
        return made
