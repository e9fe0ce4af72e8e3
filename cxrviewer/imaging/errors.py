"""The one way in which reading a file fails."""


class UnreadableImage(Exception):
    """A file cannot be shown. The message is a sentence for the reader, without path or patient details."""
