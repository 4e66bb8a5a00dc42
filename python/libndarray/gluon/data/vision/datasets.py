"""A sample is a uint8 picture of (height, width, channels), and its label. `transform` takes and
gives both."""

import os
import pathlib
import tarfile
from collections.abc import Callable
from typing import Any

import numpy as np

from .... import _core, image
from .... import ndarray as nd
from ....ndarray.functions import Path
from ....ndarray.ndarray import HostArray
from ...utils import download
from ..dataset import Dataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageRecordDataset",
]

Transform = Callable[[Any, Any], Any] | None
_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com"


class _Pictures(Dataset):
    _transform: Transform

    def __getitem__(self, idx: Any) -> Any:
        sample = self._read(idx)
        return sample if self._transform is None else self._transform(*sample)

    def _read(self, idx: Any) -> tuple[nd.NDArray, Any]:
        raise NotImplementedError


class _Published(_Pictures):
    """It is held in memory. Files that `root` lacks are downloaded into it."""

    _name: str
    _data: nd.NDArray
    _label: HostArray

    def __init__(self, root: Path | None = None, train: bool = True, transform: Transform = None):
        home = os.environ.get("MXNET_HOME", "~/.mxnet")
        self._root = pathlib.Path(root or f"{home}/datasets/{self._name}").expanduser()
        self._transform = transform
        self._data, self._label = self._load(train)

    def __len__(self) -> int:
        return len(self._label)

    def _read(self, idx: Any) -> tuple[nd.NDArray, Any]:
        """A copy, so that a transform which works in place does not spoil the next epoch."""
        return self._data[idx].copy(), self._label[idx]

    def _load(self, train: bool) -> tuple[nd.NDArray, HostArray]:
        raise NotImplementedError

    def _download(self, file: str, sha1: str) -> str:
        repository = os.environ.get("MXNET_GLUON_REPO", _REPOSITORY).rstrip("/")
        url = f"{repository}/gluon/dataset/{self._name}/{file}"
        return download(url, self._root / file, sha1_hash=sha1)


class MNIST(_Published):
    """Handwritten digits, by LeCun, Cortes and Burges."""

    _name = "mnist"
    _hashes = {
        "train-images": "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
        "train-labels": "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
        "t10k-images": "c3a25af1f52dad7f726cce8cacb138654b760d48",
        "t10k-labels": "763e7fa3757d93b0cdec073cef058b2004252c17",
    }

    def _array(self, part: str, axes: int) -> nd.NDArray:
        """Debian installs its datasets in the second folder."""
        file = f"{part}-idx{axes}-ubyte.gz"
        for folder in self._root, pathlib.Path("/usr/share/datasets", self._name):
            if (folder / file).exists():
                return nd.load(folder / file)[0]
        return nd.load(self._download(file, self._hashes[part]))[0]

    def _load(self, train: bool) -> tuple[nd.NDArray, HostArray]:
        part = "train" if train else "t10k"
        pictures, labels = self._array(f"{part}-images", 3), self._array(f"{part}-labels", 1)
        if len(pictures) != len(labels):
            raise ValueError(f"{self._name} has {len(pictures)} pictures, but {len(labels)} labels")
        return pictures.reshape(0, 0, 0, 1), labels.astype("int32").asnumpy()


class FashionMNIST(MNIST):
    """Clothes, by Zalando Research."""

    _name = "fashion-mnist"
    _hashes = {
        "train-images": "0cf37b0d40ed5169c6b3aba31069a9770ac9043d",
        "train-labels": "236021d52f1e40852b06a4c3008d8de8aef1e40b",
        "t10k-images": "626ed6a7c06dd17c0eec72fa3be1740f146a2863",
        "t10k-labels": "17f9ab60e7257a1620f4ad76bbbaf857c3920701",
    }


class CIFAR10(_Published):
    """Small photographs, by Krizhevsky, Nair and Hinton."""

    _name = "cifar10"
    _archive = "cifar-10-binary.tar.gz", "fab780a1e191a7eda0f345501ccd62d20f7ed891"
    _files = {True: [f"data_batch_{n}.bin" for n in range(1, 6)], False: ["test_batch.bin"]}
    _label_count = 1
    _label_position = 0

    def _contents(self, files: list[str]) -> list[bytes]:
        if all((self._root / file).exists() for file in files):
            return [(self._root / file).read_bytes() for file in files]
        path = self._root / self._archive[0]
        found = {}
        with tarfile.open(path if path.exists() else self._download(*self._archive)) as archive:
            for member in archive:
                if os.path.basename(member.name) in files and (file := archive.extractfile(member)):
                    found[os.path.basename(member.name)] = file.read()
        if len(found) < len(files):
            raise ValueError(f"{path} does not have all of {files}")
        return [found[file] for file in files]

    def _load(self, train: bool) -> tuple[nd.NDArray, HostArray]:
        contents = self._contents(self._files[train])
        size = self._label_count + 3 * 32 * 32
        if any(len(each) % size for each in contents):
            raise ValueError(f"a file in {self._root} does not hold whole records of {size} bytes")
        records = np.frombuffer(b"".join(contents), np.uint8).reshape(-1, size)
        planes = nd.array(records[:, self._label_count :], dtype="uint8").reshape(0, 3, 32, 32)
        return planes.transpose((0, 2, 3, 1)), records[:, self._label_position].astype(np.int32)


class CIFAR100(CIFAR10):
    """It has 20 classes, or with fine_label 100."""

    _name = "cifar100"
    _archive = "cifar-100-binary.tar.gz", "a0bb982c76b83111308126cc779a992fa506b90b"
    _files = {True: ["train.bin"], False: ["test.bin"]}
    _label_count = 2

    def __init__(
        self,
        root: Path | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform = None,
    ) -> None:
        self._label_position = int(fine_label)
        super().__init__(root, train, transform)


def _visible_in(folder: pathlib.Path) -> list[pathlib.Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


class ImageFolderDataset(_Pictures):
    """A folder with one of JPEG and PNG files for each class. With flag 0 they are read as grey."""

    def __init__(self, root: Path, flag: int = 1, transform: Transform = None) -> None:
        self._flag = flag
        self._transform = transform
        folders = [path for path in _visible_in(pathlib.Path(root).expanduser()) if path.is_dir()]
        self.synsets = [folder.name for folder in folders]
        self.items = [
            (str(path), label)
            for label, folder in enumerate(folders)
            for path in _visible_in(folder)
            if path.suffix.lower() in (".jpg", ".jpeg", ".png")
        ]

    def __len__(self) -> int:
        return len(self.items)

    def _read(self, idx: int) -> tuple[nd.NDArray, int]:
        path, label = self.items[idx]
        return image.imread(path, self._flag), label


class ImageRecordDataset(_Pictures):
    """A RecordIO file from im2rec. It needs no .idx file."""

    def __init__(self, filename: Path, flag: int = 1, transform: Transform = None) -> None:
        self._channels = 3 if flag else 1
        self._transform = transform
        self._pictures, self._count = _core.list_pictures(os.fsencode(filename))

    def __len__(self) -> int:
        return self._count

    def _read(self, idx: int) -> tuple[nd.NDArray, Any]:
        planes, label = _core.get_picture(self._pictures, range(self._count)[idx], self._channels)
        return planes.transpose((1, 2, 0)), label.asnumpy() if label.shape else float(label)
