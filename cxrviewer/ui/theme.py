"""Dark and neutral, for a reading room."""

from PySide6.QtGui import QColor, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication

from cxrviewer import RESOURCES

PANEL, FIELD, RAISED, CHOSEN = "#1b1c1e", "#131415", "#2c2e31", "#33404f"
TEXT, DIM, FAINT = "#dcdee1", "#9ba0a8", "#5d6168"
FLAG, POSSIBLE, READER, ALERT = "#ffa630", "#8fb4d9", "#6fd3b0", "#ff8577"
BAND_COLOURS = {"flagged": FLAG, "possible": POSSIBLE, "unlikely": DIM}
CONTOUR_COLOURS = (FLAG, "#56b4e9", "#f0e442", "#e68fc3", "#ffffff", "#b39dff")

STYLE = f"""
QToolBar {{ border: none; spacing: 1px; }}
QStatusBar QLabel {{ padding: 0 6px; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {DIM}; width: 12px; height: 12px; }}
QRadioButton::indicator:unchecked {{ border: 1px solid {DIM}; border-radius: 7px; width: 12px; height: 12px; }}
QStatusBar::item {{ border: none; }}
QLabel#dim {{ color: {DIM}; }}
QLabel#note {{ color: {DIM}; font-size: 8pt; }}
QLabel#heading {{ font-size: 12pt; font-weight: 600; }}
QLabel#urgent {{ color: {FLAG}; font-weight: 600; }}
QLabel#title {{ font-size: 19pt; }}
QLabel#caution {{ color: #ffd9a0; background: #3a2e17; padding: 6px; border-radius: 3px; }}
QFrame#notice {{ background: {CHOSEN}; border-radius: 4px; }}
QFrame#alarm {{ background: #7a2118; border-radius: 4px; }}
QPushButton#main {{ background: #2f5d8a; border: none; border-radius: 3px; padding: 7px 14px; }}
QPushButton#main:disabled {{ background: {RAISED}; }}
"""


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    role = QPalette.ColorRole
    for part in (role.Text, role.WindowText, role.ButtonText, role.HighlightedText, role.ToolTipText):
        palette.setColor(part, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(FAINT))
    fills = {role.Base: FIELD, role.Highlight: "#2f5d8a", role.ToolTipBase: RAISED, role.PlaceholderText: DIM}
    for part, colour in fills.items():
        palette.setColor(part, QColor(colour))
    application.setPalette(palette)
    application.setWindowIcon(icon("application"))


def icon(name: str) -> QIcon:
    made = QIcon(str(RESOURCES / "icons" / f"{name}.svg"))
    # Qt's own disabled look makes a pale icon no fainter.
    faint = made.pixmap(48)
    with QPainter(faint) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
        painter.fillRect(faint.rect(), QColor(FAINT))
    made.addPixmap(faint, QIcon.Mode.Disabled)
    return made
