"""Listing nodes, and setting up this computer for them. Nothing takes effect before Save."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QLineEdit, QWidget

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Cancellation
from cxrviewer.exchange.archives.connecting import open_archive
from cxrviewer.exchange.archives.credentials import account_of, update_secrets
from cxrviewer.exchange.archives.settings import LONGEST_TIMEOUT, Node, Settings
from cxrviewer.review.worker import Worker
from cxrviewer.ui.fields import check_box, number_box, row, with_browser
from cxrviewer.ui.pacs.form_dialog import FormDialog
from cxrviewer.ui.pacs.node_dialog import NodeDialog
from cxrviewer.ui.widgets import TextTable, button, plain_label


class SetUpDialog(FormDialog):
    """`save` is given the new settings once the keyring has their secrets."""

    def __init__(self, parent: QWidget, settings: Settings, worker: Worker, save: Callable[[Settings], object]) -> None:
        super().__init__(parent)
        self._saved, self._settings, self._worker, self._save = settings, settings, worker, save
        self._secrets: dict[str, str] = {}
        """Those that were typed here, by account."""
        self.table = TextTable(["Node", "Address", "Protocol", "Security"])
        self.table.activated.connect(self.edit)
        self.texts = {
            name: QLineEdit(getattr(settings, name)) for name in ("title", "address", "authority", "certificate", "key")
        }
        self.texts["authority"].setPlaceholderText("Those that the system trusts")
        self.port, self.timeout = number_box(settings.port, 65535), number_box(settings.timeout, LONGEST_TIMEOUT)
        self.timeout.setSuffix(" s")
        self.receive = check_box("Put studies that these nodes &push on the worklist", settings.receive)
        self.receive_tls = check_box("Receive over TLS &only", settings.receive_tls)
        self.fetch_ahead = check_box("Fetch the next studies' priors from the first &node", settings.fetch_ahead)
        self.destination = QComboBox()
        self.destination.currentIndexChanged.connect(self._choose_destination)
        actions = {"&Add…": self.add, "E&dit…": self.edit, "&Remove": self.remove, "&Echo": self.echo}
        rows: list[tuple[str, QWidget]] = [
            ("", self.table),
            ("", row(*(button(text, action) for text, action in actions.items()))),
            ("Send on si&gning", self.destination),
            ("", self.fetch_ahead),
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
        self.resize(720, 600)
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
            settings = self._entered()
        except UserError as error:
            return self.report(error)
        cancelled, secret = self._worker.cancel_on_close(Cancellation()), self._secrets.get(account_of(node))
        self.report(f"Calling {node.name}…")
        self.finished.connect(lambda: cancelled.cancel())
        self._worker.run(
            lambda: open_archive(settings, node, cancelled, secret=secret).echo(),
            lambda nothing: self.report(f"{node.name} answers."),
            self.report,
        )

    def submit(self) -> None:
        settings = self._entered()

        def saved(nothing: None) -> None:
            self._save(settings)
            self.accept()

        def failed(error: Exception) -> None:
            self.setEnabled(True)
            self.report(error)

        self.setEnabled(False)  # a locked keyring keeps the worker waiting
        self._worker.run(partial(update_secrets, self._saved, settings, self._secrets), saved, failed)

    def _entered(self) -> Settings:
        entries: dict[str, Any] = {name: field.text().strip() for name, field in self.texts.items()}
        entries |= {"receive": self.receive.isChecked(), "receive_tls": self.receive_tls.isChecked()}
        entries["fetch_ahead"] = self.fetch_ahead.isChecked()
        return replace(self._settings, port=self.port.value(), timeout=self.timeout.value(), **entries)

    def _node(self) -> Node | None:
        return self._settings.nodes[self.table.current_row()] if self.table.current_row() >= 0 else None

    def _open_node(self, old: Node | None) -> None:
        def entered(node: Node, secret: str) -> None:
            self._list(self._settings.with_node(node, replacing=old.name if old else ""))
            if secret:
                self._secrets[account_of(node)] = secret

        NodeDialog(self, old, entered).open()

    def _choose_destination(self) -> None:
        self._settings = replace(self._settings, send_on_signing=self.destination.currentData() or "")

    def _list(self, settings: Settings) -> None:
        self.table.fill(node.columns() for node in settings.nodes)
        self.table.setCurrentIndex(self.table.model().index(len(settings.nodes) - 1, 0))
        self._settings = settings
        self.destination.clear()
        self.destination.addItem("Off", "")
        for node in settings.nodes:
            self.destination.addItem(f"File each signed report in {node.name}, unless its session is blind", node.name)
        self.destination.setCurrentIndex(self.destination.findData(settings.send_on_signing))
