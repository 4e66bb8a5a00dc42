/* Indexing. A key without arrays gives a view. */
#include "ops/index/index.h"

#include "base/indexing.h"

static Array *index_compose(const Composition *self) {
    const NDIndex *key = ((const NDIndexOptions *)self->parameters)->indices;
    if (!key_has_arrays(key)) {
        return view_by_key(self->data, key);
    }
    Array *copy = gather_by_key(self->data, key);
    if (copy != NULL) {
        copy->is_gathered = true;
    }
    return copy;
}

#define KEY_OF(Options)                                                                            \
    KEYWORD(Options, indices, "What Python would put between the brackets.", NAMED("key"))

OPTIONS_SCHEMA(index_schema, NDIndexOptions, KEY_OF(NDIndexOptions));

COMPOSITE(index, "", "data",
          "data[key]: a view, or a copy if the key holds arrays. A single element has shape (1,).",
          .schema = &index_schema, .traits = GIVES_VIEW,
          EXAMPLE("x, (i, -1)", "x, ND_TAKE(i), ND_AT(-1)"));
PUBLIC_UNARY(index, NDIndexOptions)

static bool update(Array *target, Array *value, const NDIndexUpdateOptions *options) {
    if (key_has_arrays(options->indices)) {
        return scatter_by_key(target, options->indices, value, options->accumulate);
    }
    Array *part = view_by_key(target, options->indices);
    return op_assign(part, options->accumulate ? op_add(part, value) : value);
}

/* A scatter counts as a write to the whole of its target. Unrecorded, that would cut the history of
 * the elements which it leaves alone, so where there is one, it is recorded with a constant value.
 */
static bool update_in_place(const Composition *self) {
    const TapeNode *node = tape_node_of(self->call->out);
    bool is_recording = nd_is_recording();
    ND_DETAIL_MODE(is_recording || (node != NULL && node->kind != NODE_LEAF), nd_is_training());
    return update(self->out, is_recording ? self->inputs[1] : op_detach(self->inputs[1]),
                  self->parameters);
}

static Array *index_update_compose(const Composition *self) {
    const Array *data = self->call->inputs[0];
    const Array *out = self->call->out;
    if (out == data) {
        return tape_check_write(out) && update_in_place(self) ? self->out : NULL;
    }
    Array *copy = op_identity(self->data);
    return copy != NULL && update(copy, self->inputs[1], self->parameters) ? copy : NULL;
}

OPTIONS_SCHEMA(update_schema, NDIndexUpdateOptions, KEY_OF(NDIndexUpdateOptions),
               KEYWORD(NDIndexUpdateOptions, accumulate,
                       "Add the value, once for each time that an element is chosen."));
COMPOSITE(
    index_update, "", "data value",
    "A copy in which data[key] = value. Where an element is chosen twice, the last value wins.",
    .schema = &update_schema, EXAMPLE("x, i, (i, -1)", "x, i, ND_TAKE(i), ND_AT(-1)"));
PUBLIC_BINARY(index_update, NDIndexUpdateOptions)

/* Converted before it is moved, since the target's device may lack its dtype. */
static NDArray *suited_to(NDArray *target, NDArray *value) {
    Number number = 0;
    if (handle_is_number(value, &number)) {
        return value;
    }
    value = nd_dtype(value) != nd_dtype(target) ? nd_cast(value, nd_dtype(target)) : value;
    return nd_context_equal(nd_context(value), nd_context(target))
               ? value
               : nd_copyto(value, nd_context(target));
}

NDStatus(nd_assign_at)(NDArray *target, NDArray *value, const NDIndexUpdateOptions *options) {
    PUBLIC_CALL(options);
    NDIndexUpdateOptions chosen = {ND_DEFAULTS(NDIndexUpdateOptions)};
    if (call_read_options(&chosen, sizeof chosen, options) &&
        (chosen.out == ND_ABSENT ||
         FAIL(ND_ERROR_ARGUMENT, "takes no out; nd_index_update does"))) {
        ND_SCOPE;
        chosen.out = target;
        operator_invoke(&index_update_operator, ND_LIST(target, suited_to(target, value)), &chosen);
    }
    return call_status();
}
