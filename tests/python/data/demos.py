"""The finetune and diffusion demos: demos.py DEMOS RESNET DATA [--full]. Fashion-MNIST, saved as
JPEG files, is the folder of pictures. The full form has 20,000 of them."""

import gzip
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from common import WORK
from PIL import Image

DEMOS, RESNET, DATA = map(Path, sys.argv[1:4])
IS_FULL = "--full" in sys.argv
CLASSES = "top trouser pullover dress coat sandal shirt sneaker bag boot".split()


def read_idx(name, heading):
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), "uint8", offset=heading)


def write_folder(count):
    folder = WORK / str(count)
    pictures = read_idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    for number, label in enumerate(read_idx("train-labels-idx1-ubyte.gz", 8)[:count]):
        path = folder / CLASSES[label] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pictures[number]).resize((160, 120)).save(path)
    (folder / "bag" / "cut.JPG").write_bytes(next((folder / "bag").iterdir()).read_bytes()[:700])
    (folder / ".DS_Store").write_bytes(b"")
    return folder


def start(demo, name, *flags):
    (WORK / name).mkdir(exist_ok=True)
    places = ["--plots", WORK / name, "--checkpoint", WORK / name / "run", "--log", WORK / name]
    command = [DEMOS / demo, "--ctx", "cpu:0", *places, *map(str, flags)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(run):
    """Returns its output, and its peak memory in megabytes."""
    output = run.stdout.read()
    _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, output
    return output, usage.ru_maxrss / 1024


def check_resumes(demo, result, *flags):
    """It is killed just after its first checkpoint, which must not be its last."""
    output, memory = finish(start(demo, f"{demo}-straight", *flags))
    run = start(demo, f"{demo}-killed", *flags)
    while not (WORK / f"{demo}-killed" / "run").exists():
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.05)
    run.kill()
    run.wait()
    assert not (WORK / f"{demo}-killed" / result).exists()
    finish(start(demo, f"{demo}-killed", *flags))
    for name in "run", result:
        straight, killed = (WORK / f"{demo}-{each}" / name for each in ("straight", "killed"))
        assert straight.read_bytes() == killed.read_bytes(), name
    print(f"{demo} resumes to the same bits after it is killed.")
    return output, memory


count = 20000 if IS_FULL else 1200
flags = [RESNET, "--side", 32, "--epochs", 1 if IS_FULL else 2, "--batch", 32 if IS_FULL else 16]
output, memory = check_resumes("finetune", "finetuned.safetensors", *flags, write_folder(count))
accuracy = float(re.search("held-out accuracy (.*)", output)[1])
print(f"On {count} pictures it takes {memory:.0f} MB, and its accuracy is {accuracy}.")
assert accuracy > (0.75 if IS_FULL else 0.3) and output.count("bag/cut.JPG") == 1, output
assert re.findall(r"^(?: +\d+){10}  (\w+)$", output, re.MULTILINE) == sorted(CLASSES), output
if IS_FULL:
    _, less = finish(start("finetune", "small", *flags, write_folder(count // 10), "--epochs", 3))
    print(f"On a tenth of them it takes {less:.0f} MB.")
    assert memory < less + 20
    check_resumes("diffusion", "samples.png", "--data", DATA, "--batch", 1, "--steps", 600)
else:
    finish(start("diffusion", "diffusion-straight", "--data", DATA, "--steps", 3))
assert Image.open(WORK / "diffusion-straight" / "samples.png").size == (298, 298)
print("The demos of pictures work.")
