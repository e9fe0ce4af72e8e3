"""A flawed file that is now drawn better keeps the reads and measurements that an earlier release stored for it."""

import shutil
from contextlib import closing
from pathlib import Path

from cxrviewer.review.listing import load_studies
from cxrviewer.review.rendered_film import open_picture
from cxrviewer.review.storage.database import Database
from cxrviewer.review.storage.store import Store

FIXTURE = Path(__file__).parents[1] / "fixtures" / "store_1_redrawn"


def test_reads_and_measurements_stay_with_a_film_whose_rendering_changed(tmp_path):
    with closing(Database(Path(shutil.copy(FIXTURE / "reviews.sqlite", tmp_path)))) as database:
        store = Store(database)
        studies, _ = load_studies([FIXTURE / "films"], store, store.sessions()[0], missing=True)
    assert len(studies) == 7
    for study in studies:
        [film] = study.films
        opened = open_picture(film, for_screen=False)
        assert opened.rendering.tolist() != opened.radiograph.literal_rendering().tolist()
        assert study.read.state == "signed" and film.location.name in "".join(study.read.report.text.values())
        assert [each.film for each in study.read.measurements] == [opened.digest]
        assert not study.read.predates(opened.digest)
