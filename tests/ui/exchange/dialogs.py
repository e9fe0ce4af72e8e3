def on_top(window, kind):
    (dialog,) = [each for each in window.findChildren(kind) if each.isVisible()]
    return dialog


def hear(qtbot, window, words):
    qtbot.waitUntil(lambda: words in window.toast.text(), timeout=30_000)
