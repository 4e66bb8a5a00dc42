"""Each kind of picture, and each way of scaling one, must give Pillow's pixels within 2 levels."""

import struct
import zlib

import numpy as np
from common import WORK, distance, drive
from PIL import Image, ImageOps

RANDOM = np.random.default_rng(0)
MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def photo(width=67, height=45):
    patches = Image.fromarray(RANDOM.integers(0, 256, (5, 6, 4), "uint8")).resize((width, height))
    pixels = np.asarray(patches) + RANDOM.normal(0, 25, (height, width, 4))
    return Image.fromarray(pixels.clip(0, 255).astype("uint8"))


def write_deep_png(path, colour_type, channels, is_interlaced):
    """Pillow writes neither 16-bit colour nor interlacing."""
    samples = RANDOM.integers(0, 1 << 16, (19, 23, channels)).astype(">u2")
    passes = [(0, 0, 1, 1)]
    if is_interlaced:
        passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4)]
        passes += [(2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [row for y, x, down, across in passes for row in samples[y::down, x::across]]
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 23, 19, 16, colour_type, 0, 0, is_interlaced),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND": b"",
    }
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, data in chunks.items():
            file.write(struct.pack(">I", len(data)) + name + data)
            file.write(struct.pack(">I", zlib.crc32(name + data)))


def write_kinds(folder):
    folder.mkdir()
    for mode in "1 L LA P RGB RGBA".split():
        photo().convert(mode).save(folder / f"{mode}.png")
    photo().quantize(16).save(folder / "palette_alpha.png", bits=4)
    photo().convert("L").save(folder / "clear_grey.png", transparency=128)
    for colour_type, channels in {0: 1, 2: 3, 4: 2, 6: 4}.items():
        write_deep_png(folder / f"deep{colour_type}.png", colour_type, channels, colour_type == 2)
    photo().convert("L").save(folder / "grey.jpg")
    Image.frombytes("CMYK", (67, 45), photo().tobytes()).save(folder / "inks.jpg")
    photo().convert("RGB").save(folder / "progressive.jpg", progressive=True)
    photo().convert("RGB").save(folder / "restarts.jpg", restart_marker_rows=1, xmp=b"<x/>")
    for sampling in range(3):
        photo().convert("RGB").save(folder / f"sampling{sampling}.jpg", subsampling=sampling)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x0112] = orientation
        for ending in "jpg", "png":
            photo().convert("RGB").save(folder / f"turned{orientation}.{ending}", exif=exif)
    return sorted(folder.iterdir())


def opened(path, channels):
    """Pillow would clip 16-bit grey at 255, where it keeps the high byte of 16-bit colour."""
    picture = ImageOps.exif_transpose(Image.open(path))
    if picture.mode.startswith("I"):
        picture = Image.fromarray((np.asarray(picture) >> 8).astype("uint8"))
    return picture.convert("RGBA").convert(MODES[channels])


def cropped(picture, height, width, share, interpolation):
    least = int(width / share), int(height / share)
    size = least[0], picture.height * least[0] // picture.width
    if picture.width * least[1] > picture.height * least[0]:
        size = picture.width * least[1] // picture.height, least[1]
    left, top = round((size[0] - width) / 2), round((size[1] - height) / 2)
    scaled = picture.resize(size, Image.Resampling[interpolation.upper()])
    return scaled.crop((left, top, left + width, top + height))


def check(paths, channels, *crop):
    ours = drive("pictures", channels, *(crop or (0, 0, 1, "bilinear")), *paths)
    worst = 0
    for path in paths:
        picture = cropped(opened(path, channels), *crop) if crop else opened(path, channels)
        found = distance(ours[path.name], np.atleast_3d(picture).transpose(2, 0, 1))
        assert found <= 2, (path.name, channels, crop, found)
        worst = max(worst, found)
    return worst


kinds = write_kinds(WORK / "kinds")
worst = max(check(kinds, channels) for channels in MODES)
print(f"{len(kinds)} kinds of picture are within {worst:.0f} of Pillow's.")
for width, height in (1003, 751), (7, 201), (1, 1):
    kinds.append(WORK / f"width{width}.png")
    photo(width, height).save(kinds[-1])
crops = [(224, 224, 0.875), (9, 31, 1), (33, 16, 0.95), (1, 1, 1)]
for name in "bilinear bicubic lanczos hamming box nearest".split():
    worst = max(check(kinds, 3 - item % 2 * 2, *crop, name) for item, crop in enumerate(crops))
    print(f"Their crops by {name} are within {worst:.0f}.")
