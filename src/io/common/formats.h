/* The file formats. Faults do not name the file; the caller adds that. */
#ifndef IO_COMMON_FORMATS_H
#define IO_COMMON_FORMATS_H

#include "base/error.h"
#include "io/common/wanted.h"
#include "io/streams/input.h"
#include "io/streams/output.h"
#include "ndarray/dict_object.h"
#include <ndarray/files.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the formats assume a little-endian host");

static inline bool check_path(const char *path) {
    if (path == NULL) {
        fault_from_failed_call(ND_ERROR_ARGUMENT, "the path is NULL");
        return false;
    }
    return *path != '\0' || FAIL(ND_ERROR_ARGUMENT, "the path is empty");
}

/* What a reader is asked for. It fills `arrays`, where an array that is not wanted may be NULL. */
typedef struct Load {
    NDLoadOptions options;
    const char *path;
    Device *device;
    bool wants_matrix; /* of a table, in place of its columns */
    Wanted wanted;
    Dict *arrays;
} Load;

static inline bool refuse_mapping(const char *cause) {
    return FAIL(ND_ERROR_FORMAT, "it cannot be mapped, since %s; load it, and save it as .npy",
                cause);
}

/* Fails if the name is taken. */
bool load_add(Load *load, const char *name, Array *array);

/* The array in the dtype and on the device that were asked for. NULL gives NULL. */
Array *load_deliver(const Load *load, Array *array);

/* What a writer is given. Nothing else refers to the dict. */
typedef struct Save {
    NDSaveOptions options;
    const Dict *arrays;
} Save;

/* For a format that has room for just one. Borrowed. */
Array *save_only_array(const Save *save, const char *extension);

bool params_recognise(const Input *input);
bool params_read(Input *input, Load *load);
bool params_write(Output *output, const Save *save);

bool idx_recognise(const Input *input);
bool idx_read(Input *input, Load *load);
bool idx_write(Output *output, const Save *save);

bool npy_recognise(const Input *input);
bool npy_read(Input *input, Load *load);
bool npy_write(Output *output, const Save *save);

bool npz_recognise(const Input *input);
bool npz_read(Input *input, Load *load);
bool npz_write(Output *output, const Save *save);

bool safetensors_recognise(const Input *input);
bool safetensors_read(Input *input, Load *load);
bool safetensors_write(Output *output, const Save *save);

/* The index of a model that is saved as several safetensors files, which lie beside it. */
bool shards_recognise(const Input *input);
bool shards_read(Input *input, Load *load);

bool gguf_recognise(const Input *input);
bool gguf_read(Input *input, Load *load);

/* The table reader chooses the named columns itself. */
bool table_read(Input *input, Load *load);
bool csv_write(Output *output, const Save *save);
bool tsv_write(Output *output, const Save *save);

/* Fails if the name, without its .gz, ends as another format's does, or nearly as one of ours. */
bool check_unknown_extension(const char *path, size_t length);

/* Both record what the file is instead, and how to convert it, and return false. */
bool refuse_if_foreign(const Input *input); /* true if it is none that we know of */
bool refuse_pytorch(void);

/* Whether the first bytes are those of a text file, and not of a binary one. */
bool looks_like_text(const Input *input);

/* Decodes the rest of the input from an encoding that iconv knows, or from UTF-8 if that is NULL.
 * The result has no byte-order mark, and no null character before its end. The caller frees it. */
char *text_file_read(Input *input, const char *encoding);

#endif
