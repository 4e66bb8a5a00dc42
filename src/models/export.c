/* nd_export: records the function, frees its batch size, names its values and writes the file. */
#include "base/error.h"
#include "dispatch/composite.h"
#include "io/common/formats.h"
#include "models/export/recording.h"
#include "models/onnx/onnx.h"
#include "ops/index/index.h"
#include <inttypes.h>

enum {
    SMALLEST_TRIAL = 3, /* with fewer, a range would look like any other constant */
    /* After the trials come the two runs of which only the outlines are compared. */
    SMALL_RUN = TRIALS,
    OWN_RUN,
    RUNS
};

typedef struct Export {
    Subject subject;
    ArrayList examples;
    int axis;
    int64_t size;
    Outline outer[RUNS];
    Outline inner[RUNS];
} Export;

static bool has_extent(const Model *model, int64_t extent) {
    for (size_t item = 0; item < model->value_count; item++) {
        const NDShape *shape = &model->values[item]->shape;
        for (int axis = 0; axis < shape->ndim; axis++) {
            if (shape->dims[axis] == extent) {
                return true;
            }
        }
    }
    return false;
}

/* A size that is no other extent cannot be mistaken for one. */
static int64_t unseen_size(const Model *model, int64_t least, int64_t step) {
    while (has_extent(model, least)) {
        least += step;
    }
    return least;
}

/* One is odd and one even, and the last lies beyond the example's. */
static void choose_sizes(const Export *self, const Model *model, int64_t *sizes) {
    sizes[0] = unseen_size(model, SMALLEST_TRIAL, 1);
    sizes[1] = unseen_size(model, sizes[0] + 1, 2);
    sizes[2] = unseen_size(model, max_int64(sizes[1], self->size) + 1, 1);
    sizes[SMALL_RUN] = SMALLEST_TRIAL - 1;
    sizes[OWN_RUN] = self->size;
}

/* The examples repeat as far as is needed. */
static Model *record_at(Export *self, int run, int64_t size) {
    TEMPORARIES;
    UNRECORDED;
    OWNED_LIST ArrayList resized = {0};
    for (size_t item = 0; item < self->examples.count; item++) {
        Array *example = self->examples.items[item];
        const NDShape *shape = array_shape(example);
        if (self->axis < shape->ndim && shape->dims[self->axis] == self->size) {
            example = op_take(example, op_arange(size, ND_INT64, context_of(example)), self->axis,
                              ND_MODE_WRAP);
        }
        if (!array_list_add(&resized, array_retain(example))) {
            return NULL;
        }
    }
    return record_function(&self->subject, &resized, &self->outer[run], &self->inner[run]);
}

/* A function may well fail at another size, but a lack of memory says nothing about it. */
static void forgive_the_trials(void) {
    NDStatus status = call_status();
    fault_clear();
    if (status == ND_ERROR_MEMORY || status == ND_ERROR_DEVICE) {
        fault_record(
            status,
            "%s as the function ran at another batch size; with no batch axis it runs only once",
            status == ND_ERROR_MEMORY ? "out of memory" : "the device failed");
    }
}

/* NULL, with no fault, if the function fails or does something else at another size. */
static Model *record_any_size(Export *self, const Model *fixed) {
    int64_t sizes[RUNS];
    Model *models[OWN_RUN] = {0};
    choose_sizes(self, fixed, sizes);
    Muting muting;
    errors_mute(&muting);
    bool is_free = true;
    for (int run = 0; run < OWN_RUN && is_free; run++) {
        models[run] = record_at(self, run, sizes[run]);
        is_free = models[run] != NULL;
    }
    is_free = is_free && outlines_agree(self->outer, sizes, RUNS) &&
              outlines_agree(self->inner, sizes, RUNS - (self->size == 1)) &&
              free_the_batch(models, sizes, self->axis);
    errors_unmute(&muting);
    forgive_the_trials();
    for (int run = is_free; run < OWN_RUN; run++) {
        model_release(models[run]);
    }
    return is_free ? models[0] : NULL;
}

static bool take_name(Model *model, Names *taken, Value *value, const char *name) {
    if (name == NULL || *name == '\0') {
        return FAIL(ND_ERROR_ARGUMENT, "a name is NULL or empty");
    }
    value->name = model_format(model, "%s", name);
    return (names_find(taken, name) == NULL ||
            FAIL(ND_ERROR_ARGUMENT, "two things are named '%s'", name)) &&
           names_set(model, taken, value->name, value);
}

static bool name_ports(Model *model, Names *taken, ValueList ports, NDNames names,
                       const char *kind) {
    if (names.count != 0 && (names.count != ports.count || names.names == NULL)) {
        return FAIL(ND_ERROR_ARGUMENT, "there are %zu %s names for %zu arrays", names.count, kind,
                    ports.count);
    }
    for (size_t item = 0; item < ports.count && call_status() == ND_OK; item++) {
        const char *usual = ports.count > 1 ? model_format(model, "%s%zu", kind, item) : kind;
        take_name(model, taken, ports.items[item], names.count > 0 ? names.names[item] : usual);
    }
    return call_status() == ND_OK;
}

static bool name_inner_value(Model *model, Names *taken, Value *value) {
    const char *kind = value->maker != NULL ? value->maker->type : "constant";
    const char *name = model_format(model, "%s_%zu", kind, value->number);
    while (name != NULL && names_find(taken, name) != NULL) {
        name = model_format(model, "%s_", name);
    }
    return name != NULL && take_name(model, taken, value, name);
}

static bool name_values(Model *model, const NDExportOptions *options) {
    OWNED_NAMES Names taken = {0};
    for (size_t item = 0; item < model->value_count && call_status() == ND_OK; item++) {
        Value *value = model->values[item];
        (void)(value->is_used && *value->name != '\0' &&
               take_name(model, &taken, value, value->name));
    }
    bool are_named =
        call_status() == ND_OK &&
        name_ports(model, &taken, model->body.inputs, options->input_names, "input") &&
        name_ports(model, &taken, model->body.outputs, options->output_names, "output");
    for (size_t item = 0; item < model->value_count && are_named; item++) {
        are_named = *model->values[item]->name != '\0' ||
                    name_inner_value(model, &taken, model->values[item]);
    }
    return are_named;
}

/* Leaves the size 0 if there is no batch axis. */
static bool find_batch(Export *self, int axis) {
    const NDShape *shape =
        self->examples.count > 0 ? array_shape(self->examples.items[0]) : &ND_SHAPE_0D;
    if (axis == ND_NO_AXIS || (axis == 0 && shape->ndim == 0)) {
        return true;
    }
    if (!axis_resolve(axis, shape->ndim, &self->axis)) {
        fault_prefix("the batch axis of the first example: ");
        return false;
    }
    self->size = shape->dims[self->axis];
    return true;
}

static bool export_function(Export *self, const char *path, const NDExportOptions *options) {
    OWNED_MODEL Model *fixed = record_function(&self->subject, &self->examples,
                                               &self->outer[OWN_RUN], &self->inner[OWN_RUN]);
    OWNED_MODEL Model *general =
        fixed != NULL && self->size > 0 ? record_any_size(self, fixed) : NULL;
    Model *model = general != NULL ? general : fixed;
    if (call_status() != ND_OK || !name_values(model, options)) {
        return false;
    }
    if (!onnx_write(model, path, options->external_data)) {
        fault_prefix("%s: ", path);
        return false;
    }
    if (general == NULL && self->size > 0) {
        fprintf(
            stderr,
            "libndarray: what the exported function does depends on the extent of axis %d, so the "
            "file takes only %" PRId64 " there; choose another batch axis, or none\n",
            self->axis, self->size);
    }
    return true;
}

static bool check_is_outermost(void) {
    return call_check_not_in_jit("exporting a model") &&
           ((caller->tracer == NULL && caller->trace == NULL && caller->levels == NULL) ||
            FAIL(ND_ERROR_STATE,
                 "it cannot run in the function of another nd_export, or of a transform"));
}

NDStatus(nd_export)(const char *path, NDFunction function, NDList examples,
                    const NDExportOptions *options) {
    PUBLIC_CALL(options);
    NDExportOptions chosen = {ND_DEFAULTS(NDExportOptions)};
    if (!check_is_outermost() || !call_read_options(&chosen, sizeof chosen, options) ||
        !check_path(path)) {
        return call_status();
    }
    OWNED_DICT Dict *parameters =
        chosen.parameters != ND_NO_DICT ? dict_from_handle(chosen.parameters) : NULL;
    Export export = {{function, chosen.user_data, parameters}};
    (void)(call_status() == ND_OK && array_list_from_handles(&export.examples, examples) &&
           find_batch(&export, chosen.batch_axis) && export_function(&export, path, &chosen));
    array_list_end(&export.examples);
    for (int run = 0; run < RUNS; run++) {
        free(export.outer[run].numbers);
        free(export.inner[run].numbers);
    }
    return call_status();
}
