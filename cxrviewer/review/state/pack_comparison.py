"""The packs that the reader can choose from, each with its answer for one film. Work for a background thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cxrviewer.analysis.packs.loading import BUNDLED, ModelError, Pack, open_pack, pack_folders
from cxrviewer.analysis.pipeline import Analyser
from cxrviewer.analysis.results import Analysis
from cxrviewer.review.cached_analyser import Examined
from cxrviewer.review.freed_memory import keeping_little_memory
from cxrviewer.review.rendered_film import Picture


@dataclass(frozen=True)
class PackChoice:
    name: str
    """What `find_pack` takes: a bundled pack's id, or a folder."""
    pack: Pack
    analysis: Analysis | None


@dataclass
class PackComparison:
    choices: list[PackChoice] = field(default_factory=list)
    supporting: list[Pack] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def compare_packs(user_folders: Sequence[Path], picture: Picture | None, known: Examined | None) -> PackComparison:
    """`known` is the answer of the pack in use, which then need not be loaded a second time."""
    comparison, folders = PackComparison(), pack_folders(user_folders)
    comparison.problems += [
        f"{root} holds no pack." for root in user_folders if not any(f.is_relative_to(root) for f in folders)
    ]
    for folder in dict.fromkeys(folders):
        is_bundled = folder.parent == BUNDLED
        try:
            pack = open_pack(folder)
            pack.verify()
            if pack.task == "findings":
                analysis = None
                if known and known.pack.checksum == pack.checksum:
                    analysis = known.analysis
                elif picture:
                    with keeping_little_memory():
                        analysis = Analyser(pack, threads=1).analyse(picture.rendering, picture.radiograph.metadata)
                comparison.choices.append(PackChoice(folder.name if is_bundled else str(folder), pack, analysis))
            elif is_bundled:
                comparison.supporting.append(pack)
        except ModelError as error:
            comparison.problems.append(str(error))
    return comparison
