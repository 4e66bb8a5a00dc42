/* Choosing the dtype of a call under ND_AUTOCAST, and casting a weight once for each of its
 * versions. Formulas and backward rules never come here. */
#include "dispatch/copy.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/recipe.h"

static bool is_autocast_dtype(NDDType dtype) {
    return dtype == ND_DTYPE_DEFAULT || dtype == ND_FLOAT16 || dtype == ND_BFLOAT16;
}

NDDType nd_autocast_dtype(void) {
    return this_caller.autocast;
}

NDDType(nd_autocast_begin)(NDDType dtype, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    NDDType previous = caller->autocast;
    if (is_autocast_dtype(dtype)) {
        caller->autocast = dtype;
    } else {
        fault_record(ND_ERROR_DTYPE, "autocast takes bfloat16 or float16, not %s",
                     nd_dtype_name(dtype));
    }
    return previous;
}

void nd_autocast_end(NDDType previous) {
    this_caller.autocast = is_autocast_dtype(previous) ? previous : ND_DTYPE_DEFAULT;
}

static Array *cast_of_storage(Array *input, bool is_whole, NDDType dtype) {
    Layout flat = layout_dense(&ND_SHAPE(input->storage->count));
    OWNED Array *whole = is_whole ? array_retain(input) : array_view(input, &flat);
    return whole != NULL ? array_copy(whole, dtype) : NULL;
}

/* Tells apart the casts that a storage may have. It is 0 if there is none that is up to date. */
static uint64_t current_cast(const void *subject) {
    const Storage *storage = subject;
    bool is_current = storage->narrowed != NULL && storage->narrowed_version == storage->version;
    return is_current ? storage->narrowed->storage->serial + 1 : 0;
}

/* A plan may use a cast from outside only while it can tell that it is up to date. */
static bool has_cast(Storage *storage, NDDType dtype) {
    bool is_current = current_cast(storage) != 0 && array_dtype(storage->narrowed) == dtype;
    if (!is_from_outside(storage->maker) ||
        (is_current && !is_from_outside(storage->narrowed->maker))) {
        return is_current;
    }
    if (!capture_finds_unchanged(storage)) {
        return false;
    }
    capture_watch(current_cast, storage, NULL);
    return is_current;
}

/* The storage keeps its cast until it is written, and the views of a parameter share that. Memory
 * that the user can reach has no versions. */
static Array *narrow_produce(const Call *call, const Signature *result) {
    Array *input = call->inputs[0];
    Storage *storage = input->storage;
    const TapeNode *node = tape_node_of(input);
    bool is_whole = array_size(input) == storage->count && layout_is_dense(&input->layout);
    if (array_is_shared(input) || !(is_whole || (node != NULL && node->kind == NODE_LEAF))) {
        return array_copy(input, result->dtype);
    }
    if (!has_cast(storage, result->dtype)) {
        array_release(storage->narrowed);
        storage->narrowed = cast_of_storage(input, is_whole, result->dtype);
        storage->narrowed_version = storage->version;
    }
    return storage->narrowed != NULL ? array_alias(storage->narrowed, &input->layout) : NULL;
}

static bool narrow_infer(const Call *call, Signature *result) {
    result->dtype = *(const NDDType *)call->parameters;
    return true;
}

/* Without a loss scale, the small gradients of a training step would quietly become 0. */
static void narrow_backward(const Backward *step) {
    const Replay *replay = step->flow->replay;
    if (*(const NDDType *)step->parameters == ND_FLOAT16 && replay->target_count == 0 &&
        replay->loss_scale == NULL) {
        fault_record(ND_ERROR_AUTOGRAD, "gradients underflow under ND_AUTOCAST(ND_FLOAT16); call "
                                        "nd_scaled_backward, or use ND_BFLOAT16");
        return;
    }
    pass_gradient_on(step);
}

PRIVATE_OPERATOR(narrow, "autocast", "data", .schema = PRIVATE_SCHEMA(NDDType),
                 PRIMITIVE(.infer = narrow_infer, .produce = narrow_produce,
                           .backward = narrow_backward));

static bool is_castable(const Call *call, int input) {
    const Array *array = call->inputs[input];
    return input_is_value(call, input) && !array_is_unbound(array) && !array_is_quantised(array) &&
           dtype_widened(array_dtype(array)) == ND_FLOAT32;
}

/* ND_DTYPE_DEFAULT leaves the inputs as they are. */
static NDDType dtype_for(const Call *call) {
    if (call->out != NULL) {
        return array_dtype(call->out) == ND_FLOAT32 ? ND_FLOAT32 : ND_DTYPE_DEFAULT;
    }
    if ((call->op->traits & (AUTOCAST_NARROW | AUTOCAST_WIDE)) != 0) {
        return (call->op->traits & AUTOCAST_NARROW) != 0 ? caller->autocast : ND_FLOAT32;
    }
    NDDType seen = ND_DTYPE_DEFAULT;
    for (int input = 0; input < call->input_count; input++) {
        if (is_castable(call, input)) {
            NDDType own = array_dtype(call->inputs[input]);
            seen = seen == ND_DTYPE_DEFAULT || seen == own ? own : ND_FLOAT32;
        }
    }
    return seen;
}

/* Kernels read a 16-bit weight as it is, and attention's bias may need float32's range. */
static bool keeps_its_dtype(const Call *call, int input, NDDType dtype) {
    if (dtype == ND_FLOAT32) {
        return input_is_weight(call, input);
    }
    return (call->op->traits & MIXES_INPUTS) != 0 &&
           input >= call->input_count - call->keyword_count;
}

bool autocast_inputs(const Call *call, ArrayList *inputs) {
    NDDType dtype = dtype_for(call);
    for (int input = 0; input < call->input_count && dtype != ND_DTYPE_DEFAULT; input++) {
        Array *array = inputs->items[input];
        if (!is_castable(call, input) || array_dtype(array) == dtype ||
            keeps_its_dtype(call, input, dtype)) {
            continue;
        }
        Array *cast = dtype == ND_FLOAT32
                          ? recorded_cast(array, dtype)
                          : primitive_apply(&(Call){&narrow_operator, &dtype, &array, 1});
        if (cast == NULL) {
            return false;
        }
        inputs->items[input] = cast;
        array_release(array);
    }
    return true;
}
