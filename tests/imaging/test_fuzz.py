"""Each mutated file gives a picture or a named refusal, within 2 s and 500 MB."""

import json
import random
import subprocess
import sys

import pytest

from tests.imaging.builders import ENCODERS, phantom, write
from tests.imaging.test_damage import CONTAINERS

FILES = 1000
WORDS = [b"\xff\xff", b"\xff" * 4, b"\0\0", b"  ", b"\x30\x30", b"\xff\x7f", b"SQ", b"\xff\xd9", b"\xfe\xff\0\xe0"]

# Processor time, so that a busy machine does not fail the test. A crash in a codec ends the process, and fails it.
READER = """
import json, pathlib, sys, time
from cxrviewer.imaging import Location, UnreadableImage, read_radiograph, scan
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    started = time.process_time()
    outcomes = len(list(scan([path])))
    try:
        answer = read_radiograph(Location(path)).render().size
    except UnreadableImage as refusal:
        answer = str(refusal)
    status = dict(line.split(":") for line in pathlib.Path("/proc/self/status").read_text().splitlines())
    megabytes = int(status["VmHWM"].split()[0]) / 1000
    print(json.dumps([path.name, outcomes, answer, time.process_time() - started, megabytes]), flush=True)
"""


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at = rng.randrange(min(len(data), rng.choice([60, 900, 900, len(data)])))
        match rng.randrange(7):
            case 0 | 1 | 2:
                data[at] ^= rng.randrange(1, 256)
            case 3:
                word = rng.choice(WORDS)
                data[at : at + len(word)] = word
            case 4:
                data[at:at] = rng.choice([*WORDS, data[at : at + 40]]) * rng.choice([1, 1, 500])
            case 5:
                del data[at + 1 : at + rng.choice([2, 3, 9, 500])]
            case 6:
                del data[max(len(data) - rng.choice([1, 2, 10, at]), 1) :]
    return data


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory as Linux reports it")
def test_mutated_files_open_or_are_refused_quickly_and_in_a_sentence(tmp_path):
    rng, film = random.Random(18), phantom()
    sound = [(name, bytes(ENCODERS[name](film))) for name in CONTAINERS]
    for number in range(FILES):
        name, data = sound[number % len(sound)]
        write(tmp_path / f"{number}-{name}", mutated(data, rng))
    lines = subprocess.check_output([sys.executable, "-c", READER, tmp_path], text=True, timeout=600).splitlines()
    rows = [json.loads(line) for line in lines]
    for name, outcomes, answer, seconds, megabytes in rows:
        assert outcomes == 1 and seconds < 2 and megabytes < 500, name
        assert isinstance(answer, int) or (answer.endswith(".") and answer.isprintable() and "Doe" not in answer), name
    assert len(rows) == FILES
    assert 0.1 < sum(isinstance(row[2], int) for row in rows) / FILES < 0.9
