import pytest

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser


@pytest.fixture(scope="session")
def analyser():
    return Analyser(find_pack("default"))
