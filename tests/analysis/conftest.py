import pytest

from cxrviewer.analysis.analyser import Analyser
from cxrviewer.analysis.packs import find_pack


@pytest.fixture(scope="session")
def analyser():
    return Analyser(find_pack("default"))
