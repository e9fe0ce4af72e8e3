from tests.archives.conftest import secrets  # noqa: F401
