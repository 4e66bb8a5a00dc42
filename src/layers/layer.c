/* Finding and making a layer's arrays. */
#include "layers/layer.h"

#include "base/fingerprint.h"
#include "dispatch/trace.h"
#include "ndarray/array_handle.h"
#include "ndarray/capture.h"
#include "ops/random/random.h"
#include "train/parameters.h"
#include "transforms/aside.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

void layer_release(const Layer *layer) {
    dict_release(layer->fresh);
    dict_release(layer->model);
}

bool layer_open(Layer *layer, NDDict *model, const char *name) {
    layer->model = call_status() == ND_OK ? dict_from_handle(model) : NULL;
    layer->name = name;
    if (layer->model != NULL && name == NULL) {
        fault_from_failed_call(ND_ERROR_ARGUMENT, "the name is NULL");
    }
    return layer->model != NULL && name != NULL;
}

bool layer_begin(Layer *layer, NDDict *model, const char *name, NDArray *data) {
    OWNED Array *array = layer_open(layer, model, name) ? array_from_handle(data) : NULL;
    if (array == NULL) {
        return false;
    }
    NDDType dtype = array_dtype(array);
    layer->shape = *array_shape(array);
    layer->dtype = caller->autocast != ND_DTYPE_DEFAULT ? dtype_widened(dtype) : dtype;
    layer->ctx = array_device(array)->context;
    return true;
}

bool layer_check_axes(const Layer *layer, int fewest, int most, const char *axes) {
    if (!dtype_is_float(layer->dtype)) {
        return FAIL(ND_ERROR_DTYPE, "the data must be floats, not %s; use nd_cast",
                    nd_dtype_name(layer->dtype));
    }
    return (layer->shape.ndim >= fewest && layer->shape.ndim <= most) ||
           FAIL(ND_ERROR_SHAPE, "the data must be %s, not %s", axes, SHAPE_TEXT(&layer->shape));
}

bool layer_check_count(const char *what, int64_t count) {
    return (count > 0 && count <= INT32_MAX) ||
           FAIL(ND_ERROR_ARGUMENT, "%s must be from 1 to %d, not %" PRId64, what, INT32_MAX, count);
}

static bool refuse_too_early(const char *name, const char *call) {
    return FAIL(ND_ERROR_STATE,
                "'%s' is not a parameter yet; run the network once on the model before %s", name,
                call);
}

static bool refuse_missing(const Layer *layer, const char *name, const char *part) {
    fault_record(ND_ERROR_KEY, "the model was loaded, and has no '%s'%s", name,
                 dict_suggest(layer->model, name).hint);
    bool is_bias = strstr(part, "bias") != NULL && layer->fresh == NULL && layer->size > 0 &&
                   strstr(layer->kind, "norm") == NULL;
    fault_append("%s", is_bias ? " (for a layer that has no bias, give .no_bias)"
                               : " (if the layer is new, call nd_declare_new)");
    return false;
}

static bool check_may_make(const Layer *layer, const char *name, const char *part) {
    if (layer->model->original != NULL) {
        return refuse_too_early(name, "nd_replicate");
    }
    if (layer->model->is_loaded && !dict_expects_new(layer->model, name)) {
        return refuse_missing(layer, name, part);
    }
    return caller->tracer == NULL || refuse_too_early(name, "nd_export");
}

/* They are drawn in float32, so that the dtype only rounds them. */
static NDArray *initial_values(const Layer *layer, const char *name, NDShape shape,
                               Initial initial) {
    if (!isfinite(initial.mean) || !(initial.spread >= 0 && initial.spread < INFINITY)) {
        return REFUSE(ND_ERROR_ARGUMENT,
                      "the mean, gain and deviation must be finite, and the last two not negative");
    }
    if (initial.spread == 0) {
        return nd_full(shape, initial.mean, .dtype = layer->dtype);
    }
    NDRandomKey key = nd_random_fold_in(nd_random_key(random_save().seed),
                                        fingerprint_of_bytes(name, strlen(name)));
    NDArray *values = initial.is_normal
                          ? nd_random_normal(initial.mean, initial.spread, shape, .key = key)
                          : nd_random_uniform(-initial.spread, initial.spread, shape, .key = key);
    return nd_cast(values, layer->dtype);
}

/* A run that makes an array is like no later one, so it is neither replayed nor recomputed. */
static Array *make_array(Layer *layer, const char *name, NDShape shape, Initial initial) {
    capture_spoil();
    trace_note_first_time();
    ASIDE(layer->ctx);
    AT_LEVELS(NULL);
    ND_SCOPE;
    OWNED Array *array = array_from_handle(initial_values(layer, name, shape, initial));
    layer->fresh = layer->fresh != NULL || array == NULL ? layer->fresh : dict_create();
    bool is_made = array != NULL && layer->fresh != NULL &&
                   (initial.is_statistic || tape_attach(array, ND_GRAD_WRITE)) &&
                   dict_set(layer->fresh, name, array);
    return is_made ? array : NULL;
}

/* One that has a history was computed, or was given a grad_req, and keeps that. */
static bool wants_gradient(const Array *array) {
    return array != NULL && dtype_is_float(array_dtype(array)) &&
           !storage_is_stack(array->storage) &&
           (array->history == NULL || array->history->node == NULL);
}

static bool make_trainable(const Dict *model, const char *name, Array *array) {
    if (model->original != NULL) {
        return !wants_gradient(dict_find(model->original, name)) ||
               refuse_too_early(name, "nd_replicate");
    }
    return !wants_gradient(array) || tape_attach(array, ND_GRAD_WRITE);
}

/* Borrowed. */
static Array *find_or_make(Layer *layer, const char *name, const char *part, NDShape shape,
                           Initial initial) {
    Array *array = dict_find(layer->model, name);
    if (array == NULL) {
        return check_may_make(layer, name, part) ? make_array(layer, name, shape, initial) : NULL;
    }
    if (!shape_equal(array_shape(array), &shape)) {
        return REFUSE(ND_ERROR_SHAPE,
                      "the model's '%s' has shape %s, but this call needs %s; a layer of another "
                      "size needs another name",
                      name, SHAPE_TEXT(array_shape(array)), SHAPE_TEXT(&shape));
    }
    return initial.is_statistic || make_trainable(layer->model, name, array) ? array : NULL;
}

#define FULL_NAME(layer, part)                                                                     \
    ND_NAME("%s%s%s", (layer)->name, *(layer)->name != '\0' && *(part) != '\0' ? "." : "", part)

NDArray *layer_array(Layer *layer, const char *part, NDShape shape, Initial initial) {
    const char *name =
        call_status() == ND_OK && shape_check(&shape) ? FULL_NAME(layer, part) : NULL;
    Array *array = name != NULL ? find_or_make(layer, name, part, shape, initial) : NULL;
    if (array == NULL) {
        return NULL;
    }
    layer->weight_shape = layer->size == 0 ? shape : layer->weight_shape;
    layer->size += shape_size(&shape);
    return array_into_handle(array_retain(array));
}

bool layer_check_lacks(const Layer *layer, const char *part, const char *setting) {
    const char *name = call_status() == ND_OK ? FULL_NAME(layer, part) : NULL;
    return name != NULL &&
           (dict_find(layer->model, name) == NULL ||
            FAIL(ND_ERROR_KEY, "the model has '%s', which this call would leave out; check %s",
                 name, setting));
}

NDArray *layer_bias(Layer *layer, const char *part, bool is_left_out, int64_t size, double spread) {
    if (is_left_out) {
        return layer_check_lacks(layer, part, ".no_bias") ? ND_ABSENT : NULL;
    }
    return layer_array(layer, part, ND_SHAPE(size), (Initial){spread});
}

bool layer_end(Layer *layer, NDArray *result) {
    if (result == NULL || call_status() != ND_OK) {
        return false;
    }
    UNCAPTURED;
    size_t count = layer->model->count;
    if (layer->fresh != NULL && !dict_add_all(layer->model, layer->fresh)) {
        return false;
    }
    NDShape shape = nd_shape(result);
    if (!layer_add_to_summary(layer, &shape)) {
        dict_truncate(layer->model, count);
        return false;
    }
    return true;
}

NDArray *(nd_layer_parameter)(NDDict *model, const char *name, NDShape shape,
                              const NDLayerParameterOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDLayerParameterOptions chosen = {ND_DEFAULTS(NDLayerParameterOptions)};
    OWNED_LAYER Layer layer = {"parameter"};
    if (!call_read_options(&chosen, sizeof chosen, options) || !layer_open(&layer, model, name)) {
        return NULL;
    }
    layer.dtype = chosen.dtype != ND_DTYPE_DEFAULT ? chosen.dtype : ND_FLOAT32;
    layer.ctx = chosen.ctx.type != ND_DEVICE_DEFAULT ? chosen.ctx : nd_default_context();
    return layer_result(
        &layer, layer_array(&layer, "", shape, (Initial){chosen.deviation, chosen.mean, true}));
}
