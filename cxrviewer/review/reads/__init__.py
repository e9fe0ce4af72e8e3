"""A reader's work as plain data and pure edits."""
