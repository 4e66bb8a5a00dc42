/* Numbers, texts, shapes and other plain values. */
#include "calls/draws.h"

#include "base/memory.h"
#include "models/builder.h"
#include <limits.h>
#include <math.h>
#include <string.h>

#define TWO_TO(power) ((int64_t)1 << (power))

static const int small_numbers[] = {1, 2, 0, 1, 2, 0, -1, 3, 4, -2, 8, 17};

bool draw_bool(Stage *stage) {
    return draw_below(stage, 2) == 1;
}

char draw_char(Stage *stage) {
    return SPOILED(stage, char, ONE_OF(stage, ",.; "), '"', '\n', '1', (char)0xFF);
}

int draw_int(Stage *stage) {
    int number = ONE_OF(stage, small_numbers);
    if (is_argument(stage, "count") || is_argument(stage, "output_count")) {
        return SPOILED(stage, int, number, 0, -1, INT_MIN, MOST_PLACES);
    }
    return SPOILED(stage, int, number, INT_MAX, INT_MIN, INT_MIN + 1, 1 << 30, 65536, 9, -9);
}

int draw_constant(Stage *stage, int last) {
    return SPOILED(stage, int, draw_below(stage, last + 1), last + 1, -1, -2, INT_MAX, INT_MIN);
}

NDDType draw_dtype(Stage *stage) {
    bool is_format = is_argument(stage, "format");
    int dtype = is_format ? ND_Q8_0 + draw_below(stage, 3) : draw_below(stage, ND_BOOL + 1);
    return (NDDType)SPOILED(stage, int, dtype, ND_BOOL + 1, ND_Q4_K, ND_Q6_K + 1, -1, -2, INT_MAX,
                            INT_MIN);
}

int64_t draw_integer(Stage *stage) {
    return SPOILED(stage, int64_t, ONE_OF(stage, small_numbers), INT64_MAX, INT64_MIN,
                   INT64_MIN + 1, TWO_TO(62), -TWO_TO(62), TWO_TO(61) + 1, TWO_TO(32), TWO_TO(31),
                   INT32_MAX, 0, -9, 300);
}

uint64_t draw_seed(Stage *stage) {
    return (uint64_t)draw_integer(stage);
}

size_t draw_size(Stage *stage) {
    if (strcmp(stage->function, "nd_call_all") == 0) { /* it promises so many places */
        return SPOILED(stage, size_t, 1, 0, MOST_PLACES, SIZE_MAX);
    }
    static const size_t sizes[] = {16, 8, 4, 0, 32, 1600};
    return SPOILED(stage, size_t, ONE_OF(stage, sizes), SIZE_MAX, SIZE_MAX - 8, SIZE_MAX / 2, 0, 1);
}

double draw_double(Stage *stage) {
    static const double numbers[] = {0.5, 1, 0, 2, 0.125, -1, 3, 100};
    return SPOILED(stage, double, ONE_OF(stage, numbers), NAN, INFINITY, -INFINITY, 1e308, -1e308,
                   5e-324, 0x1p63, -0x1p63, 0x1p31, 0, -1);
}

static const char *draw_path(Stage *stage) {
    static const char *const names[] = {"a",     "a.npy", "a.npz",    "a.safetensors",
                                        "a.csv", "a.idx", "a.tsv.gz", "missing/a"};
    char *path = lend_items(stage, PATH_MAX, 1);
    snprintf(path, PATH_MAX, "%s/%s", stage->folder, ONE_OF(stage, names));
    if (strncmp(stage->function, "nd_load", 7) == 0) {
        NDDict *model = prop(stage, KIND_DICT, 0);
        int content = draw_below(stage, 3);
        (content == 0   ? nd_save(path, model)
         : content == 1 ? nd_save_checkpoint(path, model)
                        : nd_save_array(path, prop(stage, KIND_ARRAY, PROP_MATRIX_LEAF)));
    } else if (strcmp(stage->function, "nd_save_plot") == 0) {
        snprintf(path, PATH_MAX, "%s/a.svg", stage->folder);
    } else if (strcmp(stage->function, "nd_import") == 0) {
        snprintf(path, PATH_MAX, "%s/a.onnx", stage->folder);
        save_message(path, small_network());
    }
    return SPOILED(stage, const char *, path, NULL, "", stage->folder);
}

static const char *long_text(void) {
    static char text[5000];
    return memset(text, 'n', sizeof text - 1);
}

const char *draw_text(Stage *stage) {
    static const char *const texts[] = {"weight", "bias", "0", "*", "cpu", "run"};
    const char *text = ONE_OF(stage, texts);
    if (is_argument(stage, "path")) {
        return draw_path(stage);
    }
    if (is_argument(stage, "params")) {
        return SPOILED(stage, const char *, NULL, "", stage->folder);
    }
    if (is_argument(stage, "subscripts")) {
        static const char *const formulas[] = {"ij,jk", "ii->i", "...j,j", "i,j->ji", "..."};
        return SPOILED(stage, const char *, ONE_OF(stage, formulas), NULL, "", "->", "i->ii",
                       "....", "%n%s\xFF[", long_text());
    }
    if (is_argument(stage, "source")) {
        text = "__kernel void run(__global float *x) {}";
        return SPOILED(stage, const char *, text, NULL, "");
    }
    if (is_argument(stage, "build_options")) {
        return SPOILED(stage, const char *, "-w", NULL, "");
    }
    if (strncmp(stage->function, "nd_invoke", 9) == 0 && is_argument(stage, "name")) {
        stage->invoked = nd_operator_at(draw_below(stage, 256));
        text = stage->invoked != NULL ? stage->invoked->name : text;
    }
    return SPOILED(stage, const char *, text, NULL, "", "%n%s\xFF[", long_text());
}

NDMode draw_mode(Stage *stage) {
    bool recording = draw_bool(stage);
    return (NDMode){recording, draw_bool(stage)};
}

NDRandomKey draw_random_key(Stage *stage) {
    return SPOILED(stage, NDRandomKey, nd_random_key((uint64_t)draw_below(stage, 4)), {{0}, false});
}

NDContext draw_context(Stage *stage) {
    return SPOILED(stage, NDContext, nd_default_context(), nd_cpu(1), nd_cpu(-1), nd_gpu(99),
                   nd_gpu(INT_MIN), {ND_DEVICE_INVALID, 0}, {ND_DEVICE_DEFAULT, 0},
                   {(NDDeviceType)7, 0});
}

static NDShape filled(NDShape shape, int first, int end, int64_t extent) {
    for (int axis = first > 0 ? first : 0; axis < end; axis++) {
        shape.dims[axis] = extent;
    }
    return shape;
}

NDShape draw_shape(Stage *stage) {
    static const int counts[] = {1, 2, 2, 1, 3, 4, 0, 8};
    static const int64_t extents[] = {2, 2, 2, 1, 1, 3, 4, 0, -1, 20, -4, -3};
    NDShape shape = {ONE_OF(stage, counts)};
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = ONE_OF(stage, extents);
    }
    int ndim = shape.ndim;
    if (is_argument(stage, "global_size")) { /* a device would really run that many */
        return SPOILED(stage, NDShape, shape, {-1}, {INT_MAX}, filled(shape, 0, ndim, INT64_MIN));
    }
    return SPOILED(stage, NDShape, shape, {-1}, {ND_MAX_AXES + 1}, {INT_MAX}, {INT_MIN},
                   filled(shape, 0, ndim, INT64_MAX), filled(shape, 0, ndim, INT64_MIN),
                   filled(shape, 0, ndim, TWO_TO(32)), filled(shape, 0, ndim, TWO_TO(31)),
                   filled(shape, 0, ndim, 0), filled(shape, 0, 1, TWO_TO(62)),
                   filled(shape, ndim - 1, ndim, TWO_TO(62)),
                   filled(filled(shape, 0, ndim, TWO_TO(40)), 0, 1, 0),
                   filled(filled(shape, 0, ndim, TWO_TO(40)), ndim - 1, ndim, 0),
                   filled(filled(shape, 0, ndim, INT64_MAX), 0, 1, 0));
}

NDAxes draw_axes(Stage *stage) {
    NDAxes axes = {draw_below(stage, 4)};
    for (int item = 0; item < axes.count; item++) {
        axes.axes[item] = draw_int(stage);
    }
    axes.count = SPOILED(stage, int, axes.count, -1, ND_MAX_AXES, ND_MAX_AXES + 1, INT_MAX);
    return axes;
}

/* The first is a struct from a header in which it had no keywords yet. */
void *draw_options(Stage *stage, void *options) {
    NDCallOptions *common = options;
    begin_argument(stage, "options");
    common->size = SPOILED(stage, size_t, common->size, sizeof *common, 0, SIZE_MAX);
    common->where = SPOILED(stage, const char *, common->where, NULL);
    return SPOILED(stage, void *, options, NULL);
}
