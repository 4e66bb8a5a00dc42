/* NumPy's .npy: a magic string, a version, the header's length, the header, and the elements. */
#include "io/formats/npy.h"

#include "ndarray/fusion/recipe.h"
#include <stdlib.h>

enum {
    LONGEST_HEADER = 1 << 16
};

bool npy_recognise(const Input *input) {
    return STARTS_WITH(input, "\x93NUMPY");
}

static bool read_header(Input *input, NpyHeader *header) {
    struct {
        char magic[6];
        uint8_t major;
        uint8_t minor;
    } start;
    if (!input_read(input, &start, sizeof start, "the header")) {
        return false;
    }
    if (start.major < 1 || start.major > 3) {
        return FAIL(ND_ERROR_FORMAT, "it is of .npy version %d.%d, and only 1 to 3 are known",
                    start.major, start.minor);
    }
    uint32_t length = 0;
    char *text = input_read(input, &length, start.major == 1 ? 2 : 4, "the header")
                     ? input_read_text(input, length, LONGEST_HEADER, "the header")
                     : NULL;
    bool is_parsed = text != NULL && npy_parse_header(text, header);
    free(text);
    return is_parsed;
}

static Array *read_column_major(Input *input, const Load *load, const NpyHeader *header) {
    if (load->options.mapped) {
        refuse_mapping("it is in column-major order");
        return NULL;
    }
    NDShape reversed = header->shape;
    int order[ND_MAX_AXES];
    for (int axis = 0; axis < reversed.ndim; axis++) {
        order[axis] = reversed.ndim - 1 - axis;
        reversed.dims[axis] = header->shape.dims[order[axis]];
    }
    OWNED Array *stored = elements_read(input, load, &reversed, header->type);
    if (stored == NULL) {
        return NULL;
    }
    Layout layout = layout_permute(&stored->layout, order);
    OWNED Array *view = array_view(stored, &layout);
    return view != NULL ? array_copy(view, array_dtype(view)) : NULL;
}

Array *npy_read_array(Input *input, const Load *load) {
    NpyHeader header = {0};
    if (!read_header(input, &header)) {
        return NULL;
    }
    OWNED Array *array = header.is_column_major
                             ? read_column_major(input, load, &header)
                             : elements_read(input, load, &header.shape, header.type);
    return array != NULL && input_finish(input) ? array_retain(array) : NULL;
}

bool npy_read(Input *input, Load *load) {
    OWNED Array *array = npy_read_array(input, load);
    return array != NULL && load_add(load, "0", array);
}

bool npy_write(Output *output, const Save *save) {
    Array *array = save_only_array(save, ".npy");
    Text header = {0};
    bool written = array != NULL && npy_spell_header(array, &header) &&
                   output_write(output, header.characters, header.length) &&
                   elements_write(output, array, false);
    free(header.characters);
    return written;
}
