/* Python's square brackets on arrays. */
#include "values/arrays.h"

static int64_t bound_of(Value *bound) {
    return bound == NONE ? ND_NONE : as_integer(bound, "a slice's bound");
}

/* The cast is done on the host, since the device may lack float64. */
static NDArray *as_whole_numbers(NDArray *positions) {
    NDArray *integers = temporary(nd_cast(positions, ND_INT64, HERE));
    if (!nd_allclose(temporary(nd_cast(integers, ND_FLOAT64, HERE)), positions, .rtol = 0,
                     .atol = 0, HERE)) {
        check_library();
        raise_error(ERROR_INDEX, "an index is not a whole number");
    }
    return integers;
}

/* Lists and NumPy's arrays have no context of their own, so they follow the indexed array. */
static NDIndex index_of(Value *item, NDContext ctx) {
    if (item == NONE || item == ELLIPSIS) {
        return item == NONE ? ND_NEW_AXIS : ND_ELLIPSIS;
    }
    if (item->kind == KIND_SLICE) {
        return ND_SLICE(bound_of(item->items[0]), bound_of(item->items[1]),
                        bound_of(item->items[2]));
    }
    if (item->kind == KIND_ARRAY) {
        return ND_TAKE(item->array);
    }
    if (is_sequence(item) || item->kind == KIND_RANGE || item->kind == KIND_NUMPY) {
        NDArray *positions = host_array_of(item);
        positions = nd_dtype(positions) == ND_FLOAT64 ? as_whole_numbers(positions) : positions;
        return ND_TAKE(temporary(nd_as_in_context(positions, ctx, HERE)));
    }
    if (item->kind == KIND_BOOL) {
        raise_error(ERROR_TYPE, "an array cannot be indexed by True or False; use 1 or 0");
    }
    return ND_AT(as_integer(item, "an index"));
}

NDIndices as_indices(Value *key, NDContext ctx) {
    const Value *items = key->kind == KIND_TUPLE ? key : append(new_value(KIND_TUPLE), key);
    if (items->count > ND_MAX_INDICES) {
        raise_error(ERROR_INDEX, "%zu indices are too many", items->count);
    }
    NDIndex *indices = allocate(ND_MAX_INDICES, sizeof *indices);
    for (size_t item = 0; item < items->count; item++) {
        indices[item] = index_of(items->items[item], ctx);
    }
    return (NDIndices){items->count, indices};
}

Value *array_item_get(Value *array, Value *key) {
    NDIndices indices = as_indices(key, nd_context(array->array));
    NDIndexOptions options = {sizeof options, current_line(), ND_ABSENT, {{0}}};
    int positions = 0;
    for (size_t item = 0; item < indices.count; item++) {
        options.indices[item] = indices.items[item];
        positions += indices.items[item].kind == ND_INDEX_AT;
    }
    Value *part = new_array((nd_index)(array->array, &options), array->kind);
    bool is_element = positions == (int)indices.count && positions == nd_shape(array->array).ndim;
    return array->kind == KIND_NUMPY && is_element ? array_scalar(part) : part;
}

/* The library refuses a scalar that the dtype cannot hold, but it casts an array. A float that must
 * be truncated is therefore passed as an array. */
static NDArray *value_to_assign(Value *value, NDDType dtype) {
    if (is_array(value)) {
        return value->array;
    }
    if (is_integer(value) && dtype != ND_BOOL) {
        return temporary(nd_scalar(value->integer));
    }
    return is_number(value) && is_float_dtype(dtype)
               ? temporary(nd_scalar(as_number(value, "a value")))
               : host_array_for(value, dtype);
}

void array_item_set(Value *array, Value *key, Value *value) {
    NDIndices indices = as_indices(key, nd_context(array->array));
    NDIndexUpdateOptions options = {sizeof options, current_line(), ND_ABSENT, false, {{0}}};
    memcpy(options.indices, indices.items, sizeof options.indices);
    (nd_assign_at)(array->array, value_to_assign(value, nd_dtype(array->array)), &options);
    check_library();
}
