/* NumPy's record of one array, which is an .npy file or a member of an .npz. */
#ifndef IO_FORMATS_NPY_H
#define IO_FORMATS_NPY_H

#include "base/text.h"
#include "io/formats/elements.h"

typedef struct NpyHeader {
    StoredType type;
    NDShape shape;
    bool is_column_major;
} NpyHeader;

/* npy_header.c. The text is a Python dict's literal. */
bool npy_parse_header(const char *text, NpyHeader *header);

/* All that comes before the elements. The caller frees the characters, even after a failure. */
bool npy_spell_header(const Array *array, Text *header);

/* It reads to the input's end. */
Array *npy_read_array(Input *input, const Load *load);

#endif
