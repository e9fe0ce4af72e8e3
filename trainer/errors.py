class TrainingError(Exception):
    """A problem with the user's data, recipe or folders, in words that name the cause."""
