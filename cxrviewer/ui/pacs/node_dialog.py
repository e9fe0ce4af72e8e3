"""Entering one node, DIMSE or DICOMweb."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QLineEdit, QWidget

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.credentials import account_of, check_secret
from cxrviewer.exchange.archives.settings import MOST_CONNECTIONS, USUAL_CONNECTIONS, USUAL_PORT, Node
from cxrviewer.ui.fields import check_box, number_box
from cxrviewer.ui.pacs.form_dialog import FormDialog

PROTOCOLS = {
    "DIMSE, with C-GET": "get",
    "DIMSE, with C-MOVE (the node must know this computer)": "move",
    "DICOMweb": "web",
}
LOGINS = {"None": "none", "User name and password": "basic", "Bearer token": "bearer"}


class NodeDialog(FormDialog):
    """`entered` is given the node and its new secret, which is empty if there is none to store."""

    def __init__(self, parent: QWidget, node: Node | None, entered: Callable[[Node, str], object]) -> None:
        super().__init__(parent)
        self._old, self._entered = node, entered
        self.name, self.host, self.title, self.url, self.user = (
            QLineEdit(getattr(node, field, "")) for field in ("name", "host", "title", "url", "user")
        )
        self.url.setPlaceholderText("https://pacs.example.org/dicom-web")
        self.secret = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.secret.setPlaceholderText("Unchanged" if node and node.auth != "none" else "Kept in the system's keyring")
        self.port = number_box(node.port if node else USUAL_PORT, 65535)
        self.connections = number_box(node.connections if node else USUAL_CONNECTIONS, MOST_CONNECTIONS)
        self.protocol = _choice(PROTOCOLS, "get" if node is None else "web" if node.url else node.retrieve)
        self.login = _choice(LOGINS, node.auth if node else "none")
        self.tls = check_box("Use T&LS", bool(node and node.tls))
        rows: list[tuple[str, QWidget]] = [
            ("&Name", self.name),
            ("P&rotocol", self.protocol),
            ("&Host", self.host),
            ("&Port", self.port),
            ("AE &title", self.title),
            ("", self.tls),
            ("&URL", self.url),
            ("Lo&gin", self.login),
            ("Us&er", self.user),
            ("Pa&ssword or token", self.secret),
            ("Connect&ions at once", self.connections),
        ]
        self.lay_out("PACS node", rows, QDialogButtonBox.StandardButton.Ok)
        for box in (self.protocol, self.login):
            box.currentIndexChanged.connect(self._show_fields)
        self._show_fields()

    def submit(self) -> None:
        node, secret = self._node(), self.secret.text()
        if node.auth == "none":
            secret = ""
        elif secret or not (self._old and account_of(self._old) == account_of(node)):
            check_secret(node, secret)
        self._entered(node, secret)
        self.accept()

    def _node(self) -> Node:
        name, host, title, url, user = (
            field.text().strip() for field in (self.name, self.host, self.title, self.url, self.user)
        )
        protocol, login, connections = self.protocol.currentData(), self.login.currentData(), self.connections.value()
        if protocol != "web":
            return Node(name, host, self.port.value(), title, protocol, self.tls.isChecked(), connections=connections)
        if not url:
            raise UserError("A DICOMweb node needs a URL.")
        return Node(name, url=url, auth=login, user=user if login == "basic" else "", connections=connections)

    def _show_fields(self) -> None:
        is_web = self.protocol.currentData() == "web"
        login = self.login.currentData() if is_web else "none"
        shown: dict[QWidget, bool] = dict.fromkeys([self.host, self.port, self.title, self.tls], not is_web)
        shown |= {self.url: is_web, self.login: is_web, self.user: login == "basic", self.secret: login != "none"}
        for field, is_shown in shown.items():
            self.form.setRowVisible(field, is_shown)
        self.adjustSize()


def _choice(options: dict[str, str], chosen: str) -> QComboBox:
    box = QComboBox()
    for text, value in options.items():
        box.addItem(text, value)
    box.setCurrentIndex(box.findData(chosen))
    return box
