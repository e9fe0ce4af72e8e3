"""Listing nodes, and setting up this computer for them. Nothing takes effect before Save."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.settings import LONGEST_TIMEOUT, Node, PacsError, Settings
from cxrviewer.review.worker import Worker
from cxrviewer.ui.dialogs.fields import check_box, row, with_browser
from cxrviewer.ui.widgets import TextTable, button, plain_label, show_text

USUAL_PORT = 104


class _Form(QDialog):
    """Stays open, with the reason, if `keep` refuses what was entered."""

    def lay_out(self, title: str, rows: list[tuple[str, QWidget]], confirm: QDialogButtonBox.StandardButton) -> None:
        self.setWindowTitle(title)
        self.status = plain_label(role="caution")
        buttons = QDialogButtonBox(confirm | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        for label, part in [*rows, ("", self.status), ("", buttons)]:
            form.addRow(label, part) if label else form.addRow(part)
        self.status.hide()

    def keep(self) -> None:
        raise NotImplementedError

    def report(self, outcome: object) -> None:
        show_text(self.status, str(outcome))

    def accept(self) -> None:
        try:
            self.keep()
        except PacsError as error:
            return self.report(error)
        super().accept()


class NodeDialog(_Form):
    def __init__(self, parent: QWidget, node: Node | None, entered: Callable[[Node], object]) -> None:
        super().__init__(parent)
        self._entered = entered
        self.name, self.host, self.title = (QLineEdit(getattr(node, field, "")) for field in ("name", "host", "title"))
        self.port = _number(node.port if node else USUAL_PORT, 65535)
        self.way = QComboBox()
        self.way.addItem("C-GET", "get")
        self.way.addItem("C-MOVE (the node must know this computer)", "move")
        self.way.setCurrentIndex(self.way.findData(node.retrieve) if node else 0)
        self.tls = check_box("Use T&LS", bool(node and node.tls))
        rows: list[tuple[str, QWidget]] = [
            ("&Name", self.name),
            ("&Host", self.host),
            ("&Port", self.port),
            ("AE &title", self.title),
            ("&Retrieve by", self.way),
            ("", self.tls),
        ]
        self.lay_out("PACS node", rows, QDialogButtonBox.StandardButton.Ok)

    def keep(self) -> None:
        name, host, title = (field.text().strip() for field in (self.name, self.host, self.title))
        self._entered(Node(name, host, self.port.value(), title, self.way.currentData(), self.tls.isChecked()))


class SetUpDialog(_Form):
    def __init__(self, parent: QWidget, settings: Settings, worker: Worker, save: Callable[[Settings], object]) -> None:
        super().__init__(parent)
        self._settings, self._worker, self._save = settings, worker, save
        self.table = TextTable(["Node", "AE title", "Host", "Port", "Retrieve by", "TLS"])
        self.table.activated.connect(self.edit)
        self.texts = {
            name: QLineEdit(getattr(settings, name)) for name in ("title", "address", "authority", "certificate", "key")
        }
        self.texts["authority"].setPlaceholderText("Those that the system trusts")
        self.port, self.timeout = _number(settings.port, 65535), _number(settings.timeout, LONGEST_TIMEOUT)
        self.timeout.setSuffix(" s")
        self.receive = check_box("Put studies that these nodes &push on the worklist", settings.receive)
        self.receive_tls = check_box("Receive over TLS &only", settings.receive_tls)
        actions = {"&Add…": self.add, "E&dit…": self.edit, "&Remove": self.remove, "&Echo": self.echo}
        rows: list[tuple[str, QWidget]] = [
            ("", self.table),
            ("", row(*(button(text, action) for text, action in actions.items()))),
            ("", plain_label("This computer", "heading")),
            ("AE &title", self.texts["title"]),
            ("T&ime-out", self.timeout),
            ("&Listen on", row(self.texts["address"], plain_label("port", wrap=False), self.port)),
            ("", self.receive),
            ("", self.receive_tls),
            ("Tr&usted certificates", with_browser(self.texts["authority"])),
            ("Own certi&ficate", with_browser(self.texts["certificate"])),
            ("Its private &key", with_browser(self.texts["key"])),
        ]
        self.lay_out("Set up PACS", rows, QDialogButtonBox.StandardButton.Save)
        self.resize(640, 560)
        self._list(settings)

    def add(self) -> None:
        self._open_node(None)

    def edit(self) -> None:
        if node := self._node():
            self._open_node(node)

    def remove(self) -> None:
        if node := self._node():
            self._list(self._settings.without(node.name))

    def echo(self) -> None:
        if (node := self._node()) is None:
            return
        try:
            link = self._worker.cancel_on_close(Association(self._entered(), node))
        except PacsError as error:
            return self.report(error)
        self.report(f"Calling {node.name}…")
        self.finished.connect(lambda: link.cancel())
        self._worker.run(link.echo, lambda nothing: self.report(f"{node.name} answers."), self.report)

    def keep(self) -> None:
        self._save(self._entered())

    def _entered(self) -> Settings:
        entries: dict[str, Any] = {name: field.text().strip() for name, field in self.texts.items()}
        entries |= {"receive": self.receive.isChecked(), "receive_tls": self.receive_tls.isChecked()}
        return replace(self._settings, port=self.port.value(), timeout=self.timeout.value(), **entries)

    def _node(self) -> Node | None:
        return self._settings.nodes[self.table.current_row()] if self.table.current_row() >= 0 else None

    def _open_node(self, old: Node | None) -> None:
        others = self._settings.without(old.name) if old else self._settings
        NodeDialog(self, old, lambda node: self._list(replace(others, nodes=(*others.nodes, node)))).open()

    def _list(self, settings: Settings) -> None:
        self._settings = settings
        self.table.fill(
            [node.name, node.title, node.host, node.port, f"C-{node.retrieve.upper()}", "Yes" if node.tls else "No"]
            for node in settings.nodes
        )
        self.table.setCurrentIndex(self.table.model().index(len(settings.nodes) - 1, 0))


def _number(value: int, most: int) -> QSpinBox:
    field = QSpinBox(minimum=1, maximum=most)
    field.setValue(value)
    return field
