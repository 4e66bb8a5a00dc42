"""Runs public tutorials with `python -m libndarray`, unchanged:

    tutorials.py MXNET D2L [PAGE...]

MXNET is MXNet 1.9.1's source, which has the Gluon crash course. D2L is the branch v1 of
d2l-ai/d2l-zh, the first edition of Dive into Deep Learning. A page's code blocks run in order as
one script, without a network, up to any block that downloads. PAGE picks those whose path has it.

Pages that ask for GPUs get two of PoCL's devices, and the others get none. A page in PICTURES finds
only so many pictures in its Fashion-MNIST folder, since it would otherwise train for hours.
"""

import gzip
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path("/usr/share/datasets/fashion-mnist")
COURSE = "docs/python_docs/python/tutorials/getting-started/crash-course"
CHAPTERS = """prerequisite deep-learning-basics deep-learning-computation
convolutional-neural-networks recurrent-neural-networks optimization""".split()
PICTURES = dict.fromkeys(["alexnet", "vgg", "nin", "googlenet", "resnet", "densenet"], 256)
PICTURES["6-use_gpus"] = 1024


def script_of(page):
    """Lines for a notebook's shell are left out."""
    blocks = re.findall(r"^```\{?\.?python.*?\n(.*?)^```", page.read_text(), re.M | re.S)
    downloads = [number for number, block in enumerate(blocks) if "download" in block]
    return re.sub(r"^[!%].*", "", "\n".join(blocks[: min(downloads, default=None)]), flags=re.M)


def shorten_dataset(home, count):
    folder = home / ".mxnet" / "datasets" / "fashion-mnist"
    folder.mkdir(parents=True)
    for path in DATA.glob("*-ubyte.gz"):
        content = gzip.decompress(path.read_bytes())
        heading, row = (16, 28 * 28) if "images" in path.name else (8, 1)
        shortened = content[:4] + struct.pack(">I", count) + content[8 : heading + count * row]
        (folder / path.name).write_bytes(gzip.compress(shortened))


def run(page, folder, book):
    script = script_of(page)
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": home, "MPLBACKEND": "agg", "POCL_DEVICES": "pthread pthread"}
        settings["PYTHONPATH"] = os.pathsep.join([str(book), os.environ.get("PYTHONPATH", "")])
        settings |= {} if "gpu" in page.stem else {"OCL_ICD_VENDORS": home}
        if page.stem in PICTURES:
            shorten_dataset(Path(home), PICTURES[page.stem])
        (folder / "page.py").write_text(script)
        command = [sys.executable, "-m", "libndarray", "page.py"]
        start = time.monotonic()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
        )
    epochs = re.findall(r"^(?:[Ee]poch|loss).*", done.stdout, re.M)
    outcome = "runs" if done.returncode == 0 else f"FAILS:\n{done.stderr[-1500:]}"
    print(f"{page.name} ({time.monotonic() - start:.0f} s) {outcome}", *epochs[-1:], flush=True)
    return done.returncode == 0


def main(mxnet, book, *choices):
    book = Path(book).resolve()
    pages = sorted((Path(mxnet) / COURSE).glob("*.md"))
    pages += [page for name in CHAPTERS for page in sorted(book.glob(f"chapter_{name}/*.md"))]
    pages = [
        page for page in pages if script_of(page) and any(x in str(page) for x in choices or [""])
    ]
    with tempfile.TemporaryDirectory() as work:
        (Path(work) / "data").symlink_to(book / "data")
        (Path(work) / "pages").mkdir()
        results = [run(page, Path(work) / "pages", book) for page in pages]
    print(f"{sum(results)} of {len(results)} pages run.")
    sys.exit(not results or not all(results))


main(*sys.argv[1:])
