/* Recognises the unsupported files that people try to load, and says how to convert each. */
#include "base/memory.h"
#include "io/common/formats.h"
#include <string.h>

bool refuse_pytorch(void) {
    return FAIL(ND_ERROR_FORMAT,
                "it is a PyTorch file, which is a Python pickle. Convert it in Python: "
                "safetensors.torch.save_file(torch.load('model.pt', weights_only=True), "
                "'model.safetensors')");
}

typedef struct Signature {
    size_t offset;
    const char *bytes;
    const char *kind;
} Signature;

#define PICKLE "a Python pickle; save its arrays with numpy.savez"
#define PICTURE(format) "a " format " picture; decode it, and save its pixels as .npy"
#define PACKED(program) "compressed with " program "; unpack it, or use gzip"

/* A table's header may start with some of these, so they count only in what is not text. */
static const Signature of_binaries[] = {
    {0, "\x80\x02", PICKLE},
    {0, "\x80\x03", PICKLE},
    {0, "\x80\x04", PICKLE},
    {0, "\x80\x05", PICKLE},
    {4, "TFL3", "a TensorFlow Lite model; save its arrays with numpy.savez"},
    {0, "\x89HDF", "an HDF5 file; save its arrays with numpy.savez"},
    {0, "CDF", "a NetCDF file; save its arrays with numpy.savez"},
    {0, "PAR1", "a Parquet file; export it as CSV"},
    {0, "ARROW1", "an Arrow or Feather file; export it as CSV"},
    {0, "Obj\x01", "an Avro file; export it as CSV"},
    {0, "SQLite format 3", "an SQLite database; export a table as CSV"},
    {0, "\xd0\xcf\x11\xe0", "an old Excel or other Office document; export it as CSV"},
    {0, "\x89PNG", PICTURE("PNG")},
    {0, "\xff\xd8\xff", PICTURE("JPEG")},
    {0, "GIF8", PICTURE("GIF")},
    {0, "BM", PICTURE("BMP")},
    {0, "II*", PICTURE("TIFF")},
    {8, "WEBP", PICTURE("WebP")},
    {4, "ftypavif", PICTURE("HEIF or AVIF")},
    {4, "ftyphei", PICTURE("HEIF or AVIF")},
    {0, "P5\n", PICTURE("PGM")},
    {0, "P6\n", PICTURE("PPM")},
    {4, "ftyp", "an MP4 recording; decode it, and save it as .npy"},
    {8, "WAVE", "a WAV recording; decode it, and save it as .npy"},
    {0, "\x1f\x8b\x08", "gzipped twice; unpack it once"},
    {0, "7z\xbc\xaf", PACKED("7-Zip")},
    {0, "Rar!", PACKED("RAR")},
    {0, "\x04\x22\x4d\x18", PACKED("LZ4")},
    {0,
     "\x7f"
     "ELF",
     "a program or a shared library"},
};

static const Signature of_any_files[] = {
    {0, "version https://git-lfs", "only Git LFS's pointer to the file; run git lfs pull"},
    {0, "MATLAB 5.0 MAT-file", "a MATLAB file; save its arrays with numpy.savez"},
    {0, "MATLAB 7.3 MAT-file", "a MATLAB file; save its arrays with numpy.savez"},
    {0, "%PDF-", "a PDF document"},
    {4, "1AY&SY", PACKED("bzip2")},
    {0, "\xfd\x37zXZ", PACKED("xz")},
    {0, "\x28\xb5\x2f\xfd", PACKED("zstd")},
};

static const char *find_signature(const Input *input, const Signature *signatures, size_t count) {
    for (const Signature *next = signatures; next < signatures + count; next++) {
        size_t length = strlen(next->bytes);
        if (next->offset + length <= input->magic_length &&
            memcmp(input->magic + next->offset, next->bytes, length) == 0) {
            return next->kind;
        }
    }
    return NULL;
}

/* A protocol buffer has no signature. This one's first field is a small version number, and the
 * tag of another of a model's fields follows. */
static bool is_onnx(const Input *input) {
    const uint8_t *bytes = input->magic;
    return input->magic_length > 3 && bytes[0] == 0x08 && bytes[1] > 0 && bytes[1] < 32 &&
           bytes[2] != 0 && strchr("\x12\x1a\x22\x28\x32\x3a\x42", bytes[2]) != NULL;
}

static const char *kind_of_binary(const Input *input) {
    if (is_onnx(input)) {
        return "an ONNX model; nd_import reads it";
    }
    if (input->magic_length >= 4 && memcmp(input->magic, "MM\0*", 4) == 0) {
        return PICTURE("TIFF");
    }
    return find_signature(input, of_binaries, COUNT_OF(of_binaries));
}

static const char white_space[] = " \t\r\n";

/* A header may start with a bracket too, as in [kg] or [0,10). */
static bool is_json(const char *text) {
    if (*text != '{' && *text != '[') {
        return false;
    }
    const char *next = text + 1 + strspn(text + 1, white_space);
    if (*text == '{') {
        return *next == '"' || *next == '}' || *next == '\0';
    }
    return strchr("{[\"", *next) != NULL || next[strspn(next, "0123456789+-.eE,[] \t\r\n")] == '\0';
}

static const char *kind_of_markup(const char *text) {
    if (*text != '<') {
        return NULL;
    }
    Cell tag = {text + 1, strcspn(text + 1, "> \t\r\n")};
    if (cell_is_one_of(tag, "!doctype !-- html head body title meta script div h1 p pre table")) {
        return "a web page (HTML), so its download may have failed";
    }
    if (cell_spells(tag, "svg")) {
        return "an SVG picture";
    }
    return cell_is_one_of(tag, "?xml error") ? "XML, so its download may have failed" : NULL;
}

static const char *kind_of_text(const Input *input) {
    char start[MAGIC_BYTES + 1] = "";
    memcpy(start, input->magic, input->magic_length);
    const char *text = start + (STARTS_WITH(input, "\xef\xbb\xbf") ? 3 : 0);
    text += strspn(text, white_space);
    return is_json(text) ? "JSON; save its numbers as CSV, or with numpy.save"
                         : kind_of_markup(text);
}

bool refuse_if_foreign(const Input *input) {
    if (STARTS_WITH(input, "\x80\x02\x8a\x0a")) {
        return refuse_pytorch();
    }
    const char *kind = find_signature(input, of_any_files, COUNT_OF(of_any_files));
    if (kind == NULL) {
        kind = looks_like_text(input) ? kind_of_text(input) : kind_of_binary(input);
    }
    return kind == NULL || FAIL(ND_ERROR_FORMAT, "it is %s", kind);
}
