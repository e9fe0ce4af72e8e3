"""The file in which a session goes to a colleague and comes back. docs/sessions.md describes the format."""
