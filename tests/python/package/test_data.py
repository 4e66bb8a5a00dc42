import hashlib
import io
import pathlib
import struct
import tarfile
import threading
import zlib

import libndarray as mx
import numpy as np
import pytest
from libndarray import gluon, nd
from libndarray.gluon.data import vision
from numpy.testing import assert_allclose, assert_array_equal

PIXELS = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)


def png_of(pixels):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content))
            + kind
            + content
            + struct.pack(">I", zlib.crc32(kind + content))
        )

    heading = struct.pack(">2I5B", *pixels.shape[1::-1], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", heading) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("workers", [0, 3])
def test_a_loader_gives_each_sample_once_and_in_the_order_of_its_seed(workers):
    threads = set()
    dataset = gluon.data.ArrayDataset(nd.arange(20).reshape(10, 2), nd.arange(10))
    dataset = dataset.transform_first(lambda x: threads.add(threading.current_thread()) or x + 1)
    batches = list(gluon.data.DataLoader(dataset, 4, shuffle=True, num_workers=workers))
    np.random.seed(1)
    rows, labels = (nd.concat(*field, dim=0) for field in zip(*batches, strict=True))
    assert_array_equal(labels, np.random.permutation(10))
    assert_array_equal(rows[:, 0], 2 * labels + 1)
    assert (threading.main_thread() in threads) == (workers == 0)


def test_a_worker_s_exception_reaches_the_loop():
    loader = gluon.data.DataLoader(
        gluon.data.SimpleDataset([1, 0]).transform(lambda x: 1 / x), 1, num_workers=2
    )
    with pytest.raises(ZeroDivisionError):
        list(loader)


@pytest.mark.parametrize(
    "handle, epochs",
    [
        ("pad", [[[0, 1, 2], [3, 4, 0]]] * 2),
        ("discard", [[[0, 1, 2]]] * 2),
        ("roll_over", [[[0, 1, 2]], [[3, 4, 0], [1, 2, 3]]]),
    ],
)
def test_an_iterator_s_last_batch(handle, epochs):
    batches = mx.io.NDArrayIter(np.arange(5), np.arange(5), 3, last_batch_handle=handle)
    for expected in epochs:
        assert [batch.label[0].asnumpy().tolist() for batch in batches] == expected
        batches.reset()


def test_folders_and_records_of_pictures():
    for name in "b/é.PNG", "a/1.png", "a/.hidden.png", "a/notes.txt", ".git/2.png":
        pathlib.Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path("set", name).write_bytes(png_of(PIXELS))
    record = struct.pack("<If2Q", 0, 7, 0, 0) + png_of(PIXELS)
    pathlib.Path("set.rec").write_bytes(
        struct.pack("<2I", 0xCED7230A, len(record)) + record + bytes(-len(record) % 4)
    )
    folder = vision.ImageFolderDataset("set")
    samples = [*folder, *vision.ImageRecordDataset("set.rec")]
    assert folder.synsets == ["a", "b"] and [label for _, label in samples] == [0, 1, 7]
    for picture, _ in samples:
        assert_array_equal(picture, PIXELS, strict=True)
    assert_array_equal(mx.image.imdecode(png_of(PIXELS), to_rgb=False), PIXELS[..., ::-1])
    with pytest.raises(mx.MXNetError, match="neither a JPEG nor a PNG"):
        mx.image.imdecode(b"text")


def test_a_dataset_is_downloaded_only_if_its_hash_is_right(monkeypatch):
    archive = pathlib.Path("site/gluon/dataset/cifar100/cifar-100-binary.tar.gz").absolute()
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as packed:
        member = tarfile.TarInfo("folder/test.bin")
        member.size = 3074
        packed.addfile(member, io.BytesIO(bytes([3, 77]) + bytes([9]) * 1024 + bytes(2048)))
    monkeypatch.setenv("MXNET_GLUON_REPO", archive.parents[3].as_uri())
    with pytest.raises(OSError, match="SHA-1"):
        vision.CIFAR100("root", train=False)
    assert not list(pathlib.Path("root").iterdir())
    right = archive.name, hashlib.sha1(archive.read_bytes()).hexdigest()
    monkeypatch.setattr(vision.CIFAR100, "_archive", right)
    dataset = vision.CIFAR100("root", fine_label=True, train=False)
    dataset[0][0][:] = 1
    assert dataset[0][0][5, 5].asnumpy().tolist() == [9, 0, 0] and dataset[0][1] == 77


def test_random_transforms_change_what_they_should():
    transforms, picture = vision.transforms, nd.array(PIXELS, dtype="uint8")
    assert_array_equal(nd.image.random_hue(picture, 1 / 3, 1 / 3), np.roll(PIXELS, 1, -1))
    assert_array_equal(nd.image.random_brightness(picture, 9, 9), np.minimum(PIXELS * 9.0, 255))
    assert_allclose(nd.image.random_saturation(picture, 0, 0), PIXELS[..., [1, 1, 1]], atol=1)
    assert nd.image.random_contrast(picture, 0, 0).astype("float32").std() == 0
    flips = [transforms.RandomFlipLeftRight()(picture)[0, 0, 0].asscalar() for _ in range(40)]
    assert set(flips) == {0, 15}
    steps = [transforms.RandomResizedCrop((3, 2)), transforms.RandomColorJitter(0.1, 0.1, 0.1, 0.1)]
    chain = transforms.Compose([*steps, transforms.RandomLighting(0.1), transforms.ToTensor()])
    assert chain(picture).shape == (3, 2, 3) and (chain(picture) != chain(picture)).any()


def test_a_kvstore_sums_and_updates():
    store, out = mx.kv.create("local"), nd.zeros(2)
    store.init("w", nd.ones(2))
    store.push("w", [nd.ones(2, mx.cpu(number)) for number in range(3)])
    store.set_optimizer(mx.optimizer.SGD(learning_rate=0.5))
    store.pushpull("w", [nd.ones(2)] * 2, out)
    assert out.asnumpy().tolist() == [2, 2]
    with pytest.raises(mx.MXNetError, match="not been initialized"):
        store.pull("other", out)
