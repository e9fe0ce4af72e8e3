from pathlib import Path

import pytest

from cxrviewer.analysis.packs.loading import find_pack
from cxrviewer.analysis.pipeline import Analyser

FORMAT_1_PACK = Path(__file__).parents[1] / "fixtures" / "pack_format_1"


@pytest.fixture(scope="session")
def analyser():
    return Analyser(find_pack("default"))
