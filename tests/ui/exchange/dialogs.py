def on_top(window, kind):
    (dialog,) = [each for each in window.findChildren(kind) if each.isVisible()]
    return dialog


def hear(qtbot, window, words):
    qtbot.waitUntil(lambda: words in window.viewer.messages.text, timeout=30_000)
