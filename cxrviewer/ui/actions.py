"""Every action, declared once. Menus, toolbar and the shortcut sheet all come from this table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar

from cxrviewer import SAMPLE_FILM
from cxrviewer.analysis.maps.methods import METHODS
from cxrviewer.errors import UserError
from cxrviewer.review.reads.measurements import Kind
from cxrviewer.review.state.display_options import Blend
from cxrviewer.ui.controls import Controls
from cxrviewer.ui.readers.reader_tools import READER_ACTIONS
from cxrviewer.ui.theme import icon


@dataclass(frozen=True)
class Action:
    id: str
    text: str
    keys: str
    """Separated by spaces."""
    run: Callable[[Controls], object]
    icon: str = ""
    """An action with an icon is on the toolbar."""
    checked: Callable[[Controls], bool] | None = None
    needs_film: bool = True
    repeats: bool = False
    """Whether holding the key repeats it. Never for one that changes a read."""


Anytime = partial(Action, needs_film=False)


def _toggle(name: str, text: str, keys: str, icon: str = "") -> Action:
    return Anytime(
        name, text, keys, lambda c: c.viewer.display.toggle(name), icon, lambda c: getattr(c.viewer.display, name)
    )


def _tool(kind: Kind, text: str, keys: str) -> Action:
    return Action(kind, text, keys, lambda c: c.take_tool(kind), kind, lambda c: c.viewer.display.tool == kind)


def _method(name: str) -> Action:
    return Anytime(
        name, name, "", lambda c: c.viewer.display.use_method(name), checked=lambda c: c.viewer.display.method == name
    )


def _for_readers(id: str) -> Action:
    text, run = READER_ACTIONS[id]
    return Anytime(id, text, "", lambda c: run(c.readers.controller))


def _blend(blend: Blend, text: str, keys: str) -> Action:
    return Action(
        blend,
        text,
        keys,
        lambda c: c.viewer.comparison.toggle_blend(blend),
        checked=lambda c: c.viewer.display.blend == blend,
    )


def _pan(side: str, x: int, y: int) -> Action:
    return Action(f"pan_{side}", f"Look {side}", f"Shift+{side.title()}", lambda c: c.viewports.pan(x, y), repeats=True)


# None is a separator.
MENUS: dict[str, list[Action | None]] = {
    "&File": [
        Anytime("open_files", "Open files…", "Ctrl+O", lambda c: c.dialogs.open_files(), "open"),
        Anytime("open_folder", "Open a folder…", "Ctrl+Shift+O", lambda c: c.dialogs.open_folder()),
        Anytime(
            "watch",
            "Watch a folder…",
            "",
            lambda c: c.toggle_watching(),
            checked=lambda c: bool(c.viewer.watched.folder),
        ),
        Anytime("open_sample", "Open the sample film", "", lambda c: c.viewer.open([SAMPLE_FILM])),
        Anytime("rescan", "List the files again", "F5", lambda c: c.viewer.resume(c.viewer.sessions.current)),
        Anytime("close_all", "Close the worklist", "Ctrl+W", lambda c: c.viewer.leave_session()),
        None,
        Action("export_film", "Report or DICOM…", "Ctrl+E", lambda c: c.exchange.export_film(), "report"),
        Action("copy_draft", "Copy the report…", "Ctrl+Shift+C", lambda c: c.exchange.copy_draft()),
        Action("save_view", "Save the view as PNG…", "Ctrl+S", lambda c: c.exchange.save_view()),
        None,
        Anytime("quit", "Quit", "Ctrl+Q", lambda c: c.window.close()),
    ],
    "&Session": [
        Anytime("new_session", "New session…", "Ctrl+N", lambda c: c.dialogs.new_session()),
        Anytime("sessions", "Resume or delete a session…", "Ctrl+R", lambda c: c.dialogs.sessions()),
        Anytime("reader", "Reader's name…", "", lambda c: c.reporting.name_reader()),
        Anytime("templates", "Templates, macros and letterhead…", "", lambda c: c.reporting.edit_templates()),
        None,
        Anytime("summary", "Summary…", "Ctrl+U", lambda c: c.summary()),
        Anytime("export_session", "Export as CSV…", "", lambda c: c.exchange.export_session()),
        Anytime("export_labels", "Export labels for training…", "", lambda c: c.dialogs.export_labels()),
        None,
        *map(_for_readers, READER_ACTIONS),
    ],
    "&Go": [
        Anytime("next_study", "Next study", "Right PgDown", lambda c: c.viewer.selection.step_study(1), repeats=True),
        Anytime(
            "previous_study", "Previous study", "Left PgUp", lambda c: c.viewer.selection.step_study(-1), repeats=True
        ),
        Anytime("next_film", "Next image of the study", ".", lambda c: c.viewports.step_film(1)),
        Anytime("previous_film", "Previous image of the study", ",", lambda c: c.viewports.step_film(-1)),
        Anytime("search", "Search the worklist", "/ Ctrl+F", lambda c: c.search()),
        Anytime("urgency", "What is most urgent…", "", lambda c: c.dialogs.urgency_table()),
        None,
        Action("split", "Make this image a study of its own…", "", lambda c: c.dialogs.split_study()),
        Action("join", "Join this study with another…", "", lambda c: c.dialogs.join_study()),
    ],
    "&View": [
        Action("fit", "Fit", "F", lambda c: c.viewports.fit(), "fit"),
        Action("actual_size", "1:1", "1", lambda c: c.viewports.actual_size()),
        Action("zoom_in", "Zoom in", "+ =", lambda c: c.viewports.zoom(1.25), repeats=True),
        Action("zoom_out", "Zoom out", "-", lambda c: c.viewports.zoom(0.8), repeats=True),
        _pan("left", 1, 0),
        _pan("right", -1, 0),
        _pan("up", 0, 1),
        _pan("down", 0, -1),
        _toggle("magnifier", "Magnifier", "M", "magnifier"),
        None,
        Action("next_preset", "Next window preset", "W", lambda c: c.viewports.next_preset()),
        Action("invert", "Invert", "I", lambda c: c.viewports.invert(), "invert"),
        Action("rotate", "Rotate right", "R", lambda c: c.viewports.rotate(1), "rotate"),
        Action("rotate_left", "Rotate left", "Shift+R", lambda c: c.viewports.rotate(-1)),
        Action("flip", "Flip", "X", lambda c: c.viewports.flip(), "flip"),
        Action("reset", "Reset the view", "0", lambda c: c.viewports.reset(), "reset"),
        None,
        Action("next_pane", "Next pane", "2", lambda c: c.viewports.next_pane()),
        Action(
            "enlarge",
            "Enlarge this pane",
            "3",
            lambda c: c.viewports.toggle_enlarged(),
            checked=lambda c: c.viewports.is_enlarged,
        ),
        _toggle("other_view", "The study's other view beside it", "B"),
        _toggle("planes", "The file's overlay planes", "Shift+O"),
        _toggle("hide_identity", "Hide patient identity", "Z", "identity"),
        Action("tags", "DICOM tags…", "D", lambda c: c.dialogs.tags()),
        Anytime(
            "worklist", "Worklist", "F9", lambda c: c.toggle_worklist(), checked=lambda c: not c.worklist.isHidden()
        ),
        Anytime(
            "second_monitor",
            "Images on a second monitor",
            "F12",
            lambda c: c.viewports.toggle_second_monitor(),
            checked=lambda c: c.viewports.image_window.isVisible(),
        ),
        Anytime("full_screen", "Full screen", "F11", lambda c: c.toggle_full_screen()),
    ],
    "&Compare": [
        Action("prior", "Prior film", "P", lambda c: c.step_prior(), "prior", lambda c: bool(c.viewer.selection.prior)),
        Action("pair", "Compare with another study…", "Ctrl+B", lambda c: c.dialogs.pair_by_hand()),
        Anytime(
            "priors",
            "Show each study with its latest prior",
            "",
            lambda c: c.viewer.selection.toggle_priors(),
            checked=lambda c: c.viewer.display.priors,
        ),
        None,
        _toggle("aligned", "Align the prior by its lungs", ""),
        _blend("flicker", "Flicker", "Shift+F"),
        _blend("subtraction", "Subtraction", "Shift+S"),
    ],
    "F&indings": [
        Action("next_finding", "Next finding", "Down", lambda c: c.step_finding(1), repeats=True),
        Action("previous_finding", "Previous finding", "Up", lambda c: c.step_finding(-1), repeats=True),
        _toggle("unlikely", "List unlikely findings", "U"),
        None,
        _toggle("overlays", "Show the model's overlays", "H", "heat"),
        _toggle("heatmap", "Heatmap in place of contour", "C"),
        _toggle("all_flags", "All flags as contours", "A", "flags"),
        _toggle("top_four", "Top four side by side", "4", "four"),
        _toggle("organs", "Outline lungs and heart", "O"),
        None,
        Anytime("next_method", "Next heatmap method", "J", lambda c: c.viewer.display.next_method()),
        *map(_method, METHODS),
        None,
        Action("anyway", "Analyse a declined image anyway", "Shift+A", lambda c: c.viewer.selection.analyse_anyway()),
        Anytime("packs", "Models: choose and compare…", "Ctrl+M", lambda c: c.dialogs.packs()),
    ],
    "&Read": [
        Action("accept", "Accept or change the chosen finding…", "Y", lambda c: c.reporting.accept_finding()),
        Action("reject", "The chosen finding is absent", "N", lambda c: c.viewer.verdicts.reject()),
        Action("dismiss", "Dismiss the remaining flags", "Shift+D", lambda c: c.viewer.verdicts.dismiss_flags()),
        Action("add_finding", "Add a finding…", "V Ins", lambda c: c.reporting.add_finding()),
        Action("normal", "Normal, or the rest is normal", "Space", lambda c: c.viewer.verdicts.toggle_normal()),
        Action("write", "Type in the report", "T", lambda c: c.reporting.write()),
        Action("template", "Use a template…", "Shift+T", lambda c: c.reporting.choose_template()),
        None,
        Action("delete", "Delete the chosen mark or finding", "Del Backspace", lambda c: c.reporting.delete()),
        Action("undo", "Undo", "Ctrl+Z", lambda c: c.viewer.editor.undo()),
        Action("redo", "Redo", "Ctrl+Shift+Z Ctrl+Y", lambda c: c.viewer.editor.redo()),
        None,
        Action("sign", "Sign, next study", "Return Enter Ctrl+Return", lambda c: c.reporting.sign()),
        Action("amend", "Amend a signed read", "E", lambda c: c.viewer.editor.amend()),
        Anytime("history", "History of this read…", "Shift+E", lambda c: c.dialogs.history()),
        Action("unblind", "Give up the blind read…", "Shift+B", lambda c: c.dialogs.give_up_blind_read()),
    ],
    "&Measure": [
        _tool("length", "Length", "L"),
        _tool("angle", "Angle", "G"),
        _tool("ellipse", "Ellipse", "S"),
        _tool("arrow", "Arrow, with a finding", "Q"),
        Action(
            "ctr",
            "Cardiothoracic ratio",
            "K",
            lambda c: c.measure_ratio(),
            "ratio",
            lambda c: c.viewer.display.tool == "ctr" or c.viewer.display.automatic_ratio,
        ),
        Anytime("put_down", "Put the tool down", "Esc", lambda c: c.take_tool(None)),
    ],
    "&PACS": [
        Anytime("query_pacs", "Find studies…", "Ctrl+P", lambda c: c.exchange.query_pacs()),
        Action("fetch_priors", "Fetch this patient's priors", "Shift+P", lambda c: c.exchange.fetch_priors()),
        Action("send_results", "Send results…", "", lambda c: c.exchange.send_results()),
        Anytime("set_up_pacs", "Set up…", "", lambda c: c.exchange.set_up_pacs()),
    ],
    "&Help": [
        Anytime("shortcuts", "Keys and mouse", "F1", lambda c: c.dialogs.shortcuts(shortcut_rows())),
        Anytime("about", "About cxrviewer", "", lambda c: c.dialogs.about()),
    ],
}
PANE_MENU = (
    ("enlarge", "fit", "actual_size", "next_preset", "invert", "reset"),
    ("length", "angle", "ellipse", "arrow", "ctr"),
    ("prior", "pair", "flicker", "subtraction"),
    ("overlays", "other_view", "second_monitor"),
)
MOUSE = {
    "A pane's menu": "Right click",
    "Enlarge a pane, and back": "Double click",
    "Window and level": "Left drag",
    "Pan": "Middle drag, or Shift and left drag",
    "Zoom": "Right drag, or Ctrl and wheel",
    "Step through a study's images; zoom if there is one": "Wheel",
}


def key_names(action: Action) -> str:
    return ", ".join(QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in action.keys.split())


def shortcut_rows() -> list[tuple[str, str, str]]:
    """Menu, action and keys, for the shortcut sheet."""
    keys = [
        (menu.replace("&", ""), action.text, key_names(action))
        for menu, actions in MENUS.items()
        for action in actions
        if action and action.keys
    ]
    return [*(("Mouse", what, how) for what, how in MOUSE.items()), *keys]


class Actions:
    """The table's actions as Qt's, in the window's menus and on its toolbar."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._window = window = controls.window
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
        self.pane_menu = QMenu(window)
        for ids in PANE_MENU:
            self.pane_menu.addActions([self._made[id][1] for id in ids])
            self.pane_menu.addSeparator()
        self.pane_menu.aboutToShow.connect(self.refresh)
        self.menus["&View"].aboutToShow.connect(self.refresh)
        controls.viewports.menu_wanted.connect(self.pane_menu.popup)

    def trigger(self, id: str) -> None:
        self._made[id][1].trigger()

    def refresh(self) -> None:
        has_film = self._controls.viewer.selection.picture is not None
        for action, made in self._made.values():
            made.setEnabled(has_film or not action.needs_film)
            if action.checked:
                made.setChecked(action.checked(self._controls))

    def _run(self, action: Action) -> None:
        try:
            action.run(self._controls)
        except UserError as error:
            self._controls.viewer.messages.say(str(error))
        self.refresh()

    def _make(self, action: Action) -> QAction:
        made = QAction(action.text, self._window, checkable=action.checked is not None, autoRepeat=action.repeats)
        made.setShortcuts([QKeySequence(key) for key in action.keys.split()])
        made.setToolTip(f"{action.text} ({key_names(action)})")
        if action.icon:
            made.setIcon(icon(action.icon))
            made.setIconVisibleInMenu(False)
        made.triggered.connect(lambda: self._run(action))
        made.setShortcutVisibleInContextMenu(True)
        self._window.addAction(made)
        self._made[action.id] = action, made
        return made
