/* Any bytes as a file. It is refused with an error that names it, or it gives arrays that survive
 * being saved and loaded again. Either way nothing is left. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "io/common/formats.h"
#include "ndarray/handle.h"
#include "opencl/runtime/disk_cache.h"
#include <glob.h>
#include <string.h>

static void expect_clear_refusal(void) {
    const NDError *error = nd_last_error();
    EXPECT(error != NULL && strstr(error->message, "input") != NULL);
    EXPECT(error->status != ND_ERROR_HANDLE && error->status != ND_ERROR_STATE);
}

static void expect_nothing_left(void) {
    EXPECT(handle_live_count() == 0 && nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) == 0);
    nd_empty_cache(nd_cpu(0));
}

static void *elements_of(NDArray *array, size_t bytes) {
    void *elements = malloc(bytes + 1);
    EXPECT(elements != NULL && nd_to_host(array, elements, bytes) == ND_OK);
    return elements;
}

static void expect_same_bits(NDArray *left, NDArray *right) {
    EXPECT(nd_shape_equal(nd_shape(left), nd_shape(right)) && nd_dtype(left) == nd_dtype(right));
    size_t bytes = (size_t)nd_size(left) * nd_dtype_size(nd_dtype(left));
    void *left_elements = elements_of(left, bytes);
    void *right_elements = elements_of(right, bytes);
    EXPECT(memcmp(left_elements, right_elements, bytes) == 0);
    free(left_elements);
    free(right_elements);
}

static void expect_round_trip(NDDict *arrays, const char *extension) {
    const char *path = ND_NAME("copy.%s", extension);
    if (nd_save(path, arrays) != ND_OK) {
        return;
    }
    NDDict *again = nd_load(path);
    EXPECT(nd_dict_size(again) == nd_dict_size(arrays));
    for (int64_t item = 0; item < nd_dict_size(arrays); item++) {
        expect_same_bits(nd_dict_get(arrays, nd_dict_name(arrays, item)),
                         nd_dict_get(again, nd_dict_name(again, item)));
    }
}

/* The size chooses the options, so that most mutations keep them. */
static void load_with_options(size_t size) {
    static const char delimiters[] = {0, 0, ',', ';', '\t', ' ', '|'};
    NDNames names[] = {{0}, ND_NAMES("weight"), ND_NAMES("1", "0")};
    NDArray *array =
        nd_load_array("input", .names = names[size % 3], .dtype = (NDDType)(size % 10),
                      .header = (NDTableHeader)(size / 3 % 3), .skip_lines = size % 11 == 0,
                      .max_rows = size % 13 == 0, .delimiter = delimiters[size % 7],
                      .decimal = "\0\0.,"[size % 4]);
    if (array == NULL) {
        expect_clear_refusal();
    }
}

/* Each target keeps to its own format: otherwise all would drift to tables, which accept most. */
static bool is_of_format(const char *name, const uint8_t *bytes, size_t size) {
    static const struct {
        const char *name;
        bool (*recognise)(const Input *input);
    } formats[] = {{"params", params_recognise}, {"checkpoint", params_recognise},
                   {"idx", idx_recognise},       {"npy", npy_recognise},
                   {"npz", npz_recognise},       {"safetensors", safetensors_recognise},
                   {"gguf", gguf_recognise}};
    Input input = {.most_bytes = size, .magic_length = size < MAGIC_BYTES ? size : MAGIC_BYTES};
    memcpy(input.magic, bytes, input.magic_length);
    for (size_t item = 0; item < COUNT_OF(formats); item++) {
        if (strcmp(formats[item].name, name) == 0) {
            return formats[item].recognise(&input) || STARTS_WITH(&input, "\x1f\x8b");
        }
    }
    return true;
}

void run_reader(const char *name, const uint8_t *bytes, size_t size) {
    if (!is_of_format(name, bytes, size)) {
        return;
    }
    write_whole_file("input", bytes, size);
    {
        ND_SCOPE;
        NDDict *arrays = nd_load("input");
        if (arrays == NULL) {
            expect_clear_refusal();
        } else {
            const char *other = strcmp(name, "gguf") == 0 ? "safetensors" : name;
            expect_round_trip(arrays, strcmp(name, "csv") == 0 ? "params" : other);
        }
        load_with_options(size);
    }
    expect_nothing_left();
}

static void sow_tables(const char *folder) {
    static const char *const tables[] = {
        "weight,\"b \"\"c\"\"\"\r\n1.5,-2e3\r\nnan,inf\r\n",
        "\xEF\xBB\xBFsep=;\n# note\nx;weight\n1.234,5;7 %\n\n\"3\";NA;\n",
        "1\t2\t3\n4\t\t6\n",
        "  1  2\n  9007199254740993 true\n",
        "\xFF\xFE\x31\x00,\x00\x32\x00\n\x00",
    };
    for (size_t item = 0; item < COUNT_OF(tables); item++) {
        size_t size = item + 1 < COUNT_OF(tables) ? strlen(tables[item]) : 10;
        write_whole_file(ND_NAME("%s/table%zu", folder, item), tables[item], size);
    }
}

/* A format refuses whichever of these it cannot hold. */
void sow_reader(const char *name, const char *folder) {
    ND_SCOPE;
    nd_set_error_handler(NULL, NULL);
    NDShape shapes[] = {ND_SHAPE(2, 3), ND_SHAPE(3), ND_SHAPE_0D, ND_SHAPE(0, 2),
                        ND_SHAPE(1, 2, 2)};
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        NDArray *array = nd_ones(shapes[dtype % COUNT_OF(shapes)], .dtype = dtype);
        NDDict *arrays = nd_dict();
        nd_dict_set(arrays, "weight", nd_arange(0, 3));
        nd_dict_set(arrays, "bias", array);
        if (strcmp(name, "safetensors") == 0) {
            nd_dict_set_metadata(arrays, "note", "text");
        }
        nd_save_array(ND_NAME("%s/one%d.%s", folder, dtype, name), array);
        nd_save(ND_NAME("%s/two%d.%s", folder, dtype, name), arrays, .compress = dtype % 2 == 0);
    }
    nd_save_array(ND_NAME("%s/packed.%s.gz", folder, name), nd_eye(3));
    if (strcmp(name, "csv") == 0) {
        sow_tables(folder);
    }
}

/* Loads or saves a checkpoint between two steps of training. */
static NDStatus train_round(const char *path, bool saves) {
    ND_SCOPE;
    nd_random_seed(1);
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", nd_ones(ND_SHAPE(2)));
    NDOptimizer *adam = nd_adam(model, 0.1);
    NDLoader *loader = nd_loader(ND_LIST(nd_ones(ND_SHAPE(5, 2))), 2, .shuffle = true);
    int epoch = 3;
    NDTrainingStateOptions state = {
        ND_DEFAULTS(NDTrainingStateOptions).optimizers = ND_OPTIMIZERS(adam),
        .loaders = ND_LOADERS(loader), .numbers = ND_NUMBERS(ND_NUMBER("epoch", &epoch))};
    NDStatus status = ND_OK;
    for (int step = 0; step < 2; step++) {
        if (step == 1) {
            status = (saves ? nd_save_checkpoint : nd_load_checkpoint)(path, model, &state);
        }
        EXPECT(nd_loader_next(loader) || nd_loader_next(loader));
        ND_RECORD;
        nd_backward(nd_dropout(nd_multiply(nd_loader_batch(loader, 0), weight), 0.5));
        EXPECT(nd_optimizer_step(adam) == ND_OK && nd_wait(weight) == ND_OK);
    }
    EXPECT(status == ND_OK || epoch == 3);
    return status;
}

void run_checkpoint(const char *name, const uint8_t *bytes, size_t size) {
    if (!is_of_format(name, bytes, size)) {
        return;
    }
    write_whole_file("input", bytes, size);
    if (train_round("input", false) != ND_OK) {
        expect_clear_refusal();
    }
    expect_nothing_left();
}

void sow_checkpoint(const char *name, const char *folder) {
    EXPECT(train_round(ND_NAME("%s/%s", folder, name), true) == ND_OK);
}

/* Stores the contents, and gives the name of the file that then holds them. */
static const char *store_in_cache(const void *contents, size_t size) {
    static glob_t files;
    EXPECT(disk_cache_store("fuzz", "key", contents, size));
    if (files.gl_pathc == 0) {
        EXPECT(glob(ND_NAME("%s/fuzz/*", getenv("NDARRAY_CACHE_DIR")), 0, NULL, &files) == 0);
    }
    return files.gl_pathv[0];
}

/* A file of the kernel cache is believed only if it is just what storing its contents writes. */
void run_cache(const char *name, const uint8_t *bytes, size_t size) {
    (void)name;
    write_whole_file(store_in_cache("", 0), bytes, size);
    size_t length = 0;
    char *contents = disk_cache_load("fuzz", "key", &length);
    if (contents != NULL) {
        FILE *file = fopen(store_in_cache(contents, length), "rb");
        for (size_t place = 0; place <= size; place++) {
            EXPECT(fgetc(file) == (place < size ? bytes[place] : EOF));
        }
        fclose(file);
    }
    free(contents);
}

void sow_cache(const char *name, const char *folder) {
    char bytes[256];
    FILE *file = fopen(store_in_cache("a binary", 8), "rb");
    write_whole_file(ND_NAME("%s/%s", folder, name), bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
}
