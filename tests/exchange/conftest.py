import pytest

from tests.exchange import reports


@pytest.fixture
def report(tmp_path, qapp):
    return reports.report_of(reports.save_film(tmp_path / "Zebedee.dcm"))
