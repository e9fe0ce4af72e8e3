"""The one type of error that is shown to the user."""


class UserError(Exception):
    """Something could not be done. The text is a sentence for the user; any other exception is a fault of ours."""
