"""Files from MXNet's im2rec must give the pictures and the labels that MXNet reads from them."""

import struct
import subprocess
import sys
from pathlib import Path

import cv2
import mxnet as mx
import numpy as np
from common import WORK, distance, drive

IM2REC = Path(mx.__file__).parent / "tools" / "im2rec.py"
SIDE = 24


def im2rec(*flags):
    command = [sys.executable, IM2REC, WORK / "set", WORK / "pictures", *flags]
    subprocess.run(command, check=True, capture_output=True)


def check(what):
    ours = drive("batch", WORK / "set.rec", SIDE)
    file = mx.recordio.MXRecordIO(str(WORK / "set.rec"), "r")
    records = [mx.recordio.unpack_img(record, 1) for record in iter(file.read, None)]
    pictures = np.array([picture[..., ::-1].transpose(2, 0, 1) for _, picture in records])
    labels = np.array([heading.label for heading, _ in records], "float32")
    assert len(records) == 12 and distance(ours["pictures"], pictures) <= 2
    assert np.array_equal(ours["labels"], labels)
    print(f"im2rec's file {what} gives MXNet's pictures and labels.")


random = np.random.default_rng(0)
for number in range(12):
    path = WORK / "pictures" / str(number % 3) / f"{number}.{['jpg', 'png'][number % 2]}"
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), cv2.resize(random.integers(0, 256, (4, 4, 3), "uint8"), (SIDE, SIDE)))
im2rec("--list", "--recursive")
im2rec()
check("of JPEGs")
im2rec("--encoding", ".png", "--quality", "3")
check("of PNGs")
im2rec("--pass-through")
check("of the original files")

# MXNet cuts each of these records in parts, since one label has the bits of its magic word.
(magic,) = struct.unpack("<f", struct.pack("<I", 0xCED7230A))
lines = (WORK / "set.lst").read_text().splitlines(keepends=True)
more = f"\t0.5\t{magic!r}\t"
(WORK / "set.lst").write_text("".join(line.replace("\t", more, 1) for line in lines))
im2rec("--pack-label")
assert (WORK / "set.rec").read_bytes()[7] >> 5 == 1
check("with three labels each")
