/* Clipping gradients by their joint norm. */
#include "ndarray/fusion/fusion.h"
#include "ndarray/interop/transfer.h"
#include "ops/math/math.h"
#include "train/parameters.h"
#include <math.h>

enum {
    /* Copying a smaller gradient takes a GPU less time than launching a kernel for it. */
    MOST_PACKED_ELEMENTS = 1 << 16
};

/* The gradients that are due, with a tied weight's only once. */
static size_t list_gradients(const Dict *dict, Array **gradients) {
    uint64_t mark = node_new_mark();
    size_t count = 0;
    for (size_t item = 0; item < dict->count; item++) {
        TapeNode *leaf = leaf_with_new_gradient(dict->entries[item]->array);
        if (leaf != NULL && leaf->visit != mark && array_check_writable(leaf->gradient)) {
            leaf->visit = mark;
            gradients[count++] = temporary(array_retain(leaf->gradient));
        }
    }
    return count;
}

static Array *widened(Array *array) {
    return array != NULL ? as_dtype(array, dtype_widened(dtype_of(array))) : NULL;
}

static Array *like(Array *value, Array *model) {
    value = as_dtype(value, dtype_of(model));
    if (value == NULL || model == NULL) {
        return NULL;
    }
    return temporary(array_on_device(value, array_device(model)));
}

/* A power of two that keeps the norm of so many finite elements finite. */
static double headroom(Array *const *gradients, size_t count) {
    double elements = 1;
    for (size_t item = 0; item < count; item++) {
        elements += (double)size_of(gradients[item]);
    }
    return ldexp(1, -(ilogb(elements) / 2 + 2));
}

/* A gradient whose context and dtype can hold the total. */
static Array *widest(Array *const *gradients, size_t count) {
    for (size_t item = 0; item < count; item++) {
        if (dtype_of(gradients[item]) == ND_FLOAT64) {
            return gradients[item];
        }
    }
    return widened(gradients[0]);
}

/* By halves, so that rounding errors and the depth of recursion grow only as a logarithm. It
 * returns a new reference. */
static Array *scaled_norm(Array *const *gradients, size_t count, double scale, Array *model) {
    TEMPORARIES;
    Array *norm = NULL;
    if (count == 1) {
        norm = like(op_norm(times(widened(gradients[0]), scale)), model);
    } else {
        Array *front = temporary(scaled_norm(gradients, count / 2, scale, model));
        norm = op_hypot(
            front, temporary(scaled_norm(gradients + count / 2, count - count / 2, scale, model)));
    }
    return array_retain(norm);
}

/* Moves to the front those that can share launches: float32, and on the first such one's device. */
static size_t bring_batched_forward(Array **gradients, size_t count) {
    size_t found = 0;
    for (size_t item = 0; item < count; item++) {
        Array *own = gradients[item];
        if (array_suits_batch(own) && array_dtype(own) == ND_FLOAT32 &&
            array_size(own) <= MOST_PACKED_ELEMENTS &&
            (found == 0 || array_device(own) == array_device(gradients[0])) &&
            storage_compute(own->storage)) {
            gradients[item] = gradients[found];
            gradients[found++] = own;
        }
    }
    return found;
}

/* Their elements in one vector, which one reduction can measure. */
static Array *pack(Batch *batch, Array *const *gradients, size_t count) {
    int64_t size = 0;
    for (size_t item = 0; item < count; item++) {
        size += array_size(gradients[item]);
    }
    Array *packed =
        temporary(array_create(&ND_SHAPE(size), ND_FLOAT32, array_device(gradients[0])));
    int64_t offset = 0;
    for (size_t item = 0; item < count && packed != NULL; item++) {
        Fusion *fusion = batch_add(batch, array_shape(gradients[item]));
        Write write = {packed->storage, layout_dense(array_shape(gradients[item]))};
        write.layout.offset = offset;
        offset += array_size(gradients[item]);
        fusion_store(fusion, write, fusion_load(fusion, gradients[item]));
    }
    return batch_run(batch, NULL) ? packed : NULL;
}

/* Dividing by the norm and then multiplying avoids a ratio that could underflow. */
typedef struct Scaling {
    Array *divisor;
    Array *factor;
} Scaling;

static void scale_one(Array *target, Scaling scaling) {
    TEMPORARIES;
    Array *gradient = widened(target);
    Array *share = op_divide(gradient, like(scaling.divisor, gradient));
    op_assign(target, op_multiply(share, like(scaling.factor, gradient)));
}

static void scale_together(Batch *batch, Array *const *gradients, size_t count, Scaling scaling) {
    Array *divisor = like(scaling.divisor, gradients[0]);
    Array *factor = like(scaling.factor, gradients[0]);
    for (size_t item = 0; item < count && call_status() == ND_OK; item++) {
        Fusion *fusion = batch_add(batch, array_shape(gradients[item]));
        Register gradient = fusion_load(fusion, gradients[item]);
        Register share =
            APPLY(fusion_program(fusion), OP_DIVIDE, gradient, fusion_load(fusion, divisor));
        fusion_store(
            fusion, write_to(gradients[item], WRITE_VALUES),
            APPLY(fusion_program(fusion), OP_MULTIPLY, share, fusion_load(fusion, factor)));
    }
    bool is_done = batch_run(batch, NULL);
    for (size_t item = 0; item < count && is_done; item++) {
        is_done = tape_note_write(gradients[item], NULL);
    }
}

/* A norm that is not finite clips nothing, so that the step can name the gradient at fault. */
static Scaling find_scaling(Array *norm, double scaled_bound) {
    Array *point = reshape_exactly(norm, &ND_SHAPE_0D);
    Array *bound = op_full(ND_SHAPE_0D, scaled_bound, dtype_of(point), context_of(point));
    Array *clips = op_logical_and(op_greater(point, bound), op_lesser(point, op_scalar(INFINITY)));
    return (Scaling){choose(clips, point, op_scalar(1)), choose(clips, bound, op_scalar(1))};
}

/* The norm is an array, so the host never waits for it. `terms` has room for as many arrays. */
static Array *clip(Array **gradients, Array **terms, size_t count, double max_norm) {
    double scale = headroom(gradients, count);
    Array *model = widest(gradients, count);
    size_t batched = bring_batched_forward(gradients, count);
    Batch *batch = batched > 0 ? batch_create() : NULL;
    size_t term_count = 0;
    for (size_t item = 0; item < batched && call_status() == ND_OK; item += MOST_BATCHED) {
        terms[term_count++] = pack(batch, gradients + item, min_size(batched - item, MOST_BATCHED));
    }
    for (size_t item = batched; item < count; item++) {
        terms[term_count++] = gradients[item];
    }
    Array *norm =
        call_status() == ND_OK ? temporary(scaled_norm(terms, term_count, scale, model)) : NULL;
    Scaling scaling = find_scaling(norm, max_norm * scale);
    for (size_t item = 0; item < batched && call_status() == ND_OK; item += MOST_BATCHED) {
        scale_together(batch, gradients + item, min_size(batched - item, MOST_BATCHED), scaling);
    }
    for (size_t item = batched; item < count && call_status() == ND_OK; item++) {
        scale_one(gradients[item], scaling);
    }
    free(batch);
    return call_status() == ND_OK ? times(norm, 1 / scale) : NULL;
}

static Array *clip_dict(const Dict *dict, double max_norm) {
    TEMPORARIES;
    ND_PAUSE;
    Array **gradients = allocate_zeroed(2 * dict->count + 1, sizeof(Array *));
    size_t count = gradients != NULL ? list_gradients(dict, gradients) : 0;
    if (count == 0) {
        fault_record(ND_ERROR_AUTOGRAD, "no parameter's gradient was written since the last step; "
                                        "clip after nd_backward, and before the step");
    }
    Array *norm = count > 0 && call_status() == ND_OK
                      ? array_retain(clip(gradients, gradients + count, count, max_norm))
                      : NULL;
    free(gradients);
    return norm;
}

NDArray *(nd_clip_global_norm)(NDDict *parameters, double max_norm, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *dict = dict_from_handle(parameters);
    if (dict != NULL && !(max_norm > 0)) {
        return REFUSE(ND_ERROR_ARGUMENT, "max_norm must be positive, not %g", max_norm);
    }
    return dict != NULL ? array_into_handle(clip_dict(dict, max_norm)) : NULL;
}
