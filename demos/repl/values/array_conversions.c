/* Converts nested lists and numbers into arrays, and arrays into lists, numbers and text. */
#include "values/arrays.h"

#include <inttypes.h>
#include <math.h>

static Value *as_nested(Value *value) {
    value = is_array(value) ? array_to_list(value) : value;
    return value->kind == KIND_RANGE ? range_to_list(value) : value;
}

static NDShape nested_shape(Value *value) {
    NDShape shape = ND_SHAPE_0D;
    for (value = as_nested(value); is_sequence(value); value = as_nested(value->items[0])) {
        if (shape.ndim == ND_MAX_AXES) {
            raise_error(ERROR_VALUE, "an array has at most %d axes", ND_MAX_AXES);
        }
        shape.dims[shape.ndim++] = (int64_t)value->count;
        if (value->count == 0) {
            break;
        }
    }
    return shape;
}

static void add_leaves(Value *leaves, Value *value, const NDShape *shape, int axis) {
    check_interrupt();
    value = as_nested(value);
    if (is_sequence(value) ? axis == shape->ndim || (int64_t)value->count != shape->dims[axis]
                           : axis < shape->ndim) {
        raise_error(ERROR_VALUE, "the nested lists differ in length along axis %d", axis);
    }
    if (axis == shape->ndim) {
        as_number(value, "an array's element");
        append(leaves, value);
        return;
    }
    for (size_t item = 0; item < value->count; item++) {
        add_leaves(leaves, value->items[item], shape, axis + 1);
    }
}

/* With `is_for_integers`, a float that is whole does not turn the integers beside it into floats.
 */
static Kind widest_kind(const Value *leaves, bool is_for_integers) {
    Kind widest = leaves->count > 0 ? KIND_BOOL : KIND_FLOAT;
    for (size_t item = 0; item < leaves->count; item++) {
        const Value *leaf = leaves->items[item];
        bool is_whole = is_for_integers && leaf->kind == KIND_FLOAT &&
                        fabs(leaf->number) < 0x1p63 && leaf->number == trunc(leaf->number);
        Kind kind = is_whole ? KIND_INT : leaf->kind;
        widest = kind > widest ? kind : widest;
    }
    return widest;
}

/* A cast would silently wrap an integer that does not fit. */
static void check_integers_fit(const Value *leaves, NDDType dtype) {
    if (is_float_dtype(dtype) || dtype == ND_BOOL || dtype == ND_INT64) {
        return;
    }
    int64_t count = INT64_C(1) << 8 * nd_dtype_size(dtype);
    int64_t least = dtype == ND_UINT8 ? 0 : -count / 2;
    for (size_t item = 0; item < leaves->count; item++) {
        const Value *leaf = leaves->items[item];
        if (leaf->kind == KIND_INT && (leaf->integer < least || leaf->integer >= least + count)) {
            raise_error(ERROR_VALUE, "%s cannot hold %" PRId64, nd_dtype_name(dtype),
                        leaf->integer);
        }
    }
}

NDArray *host_array_of(Value *source) {
    return host_array_for(source, ND_FLOAT64);
}

NDArray *host_array_for(Value *source, NDDType dtype) {
    if (is_array(source)) {
        return temporary(nd_copyto(source->array, nd_cpu(0), HERE));
    }
    NDShape shape = nested_shape(source);
    Value *leaves = new_value(KIND_LIST);
    add_leaves(leaves, source, &shape, 0);
    check_integers_fit(leaves, dtype);
    Kind widest = widest_kind(leaves, dtype == ND_INT64);
    union {
        int64_t integer;
        double number;
    } *elements = allocate(leaves->count, sizeof *elements);
    for (size_t item = 0; item < leaves->count; item++) {
        Value *leaf = leaves->items[item];
        if (widest == KIND_FLOAT) {
            elements[item].number = as_number(leaf, "an array's element");
        } else {
            elements[item].integer =
                leaf->kind == KIND_FLOAT ? (int64_t)leaf->number : leaf->integer;
        }
    }
    NDArray *array =
        temporary(nd_from_host(elements, leaves->count * sizeof *elements, shape, .ctx = nd_cpu(0),
                               .dtype = widest == KIND_FLOAT ? ND_FLOAT64 : ND_INT64));
    return widest == KIND_BOOL ? temporary(nd_cast(array, ND_BOOL, HERE)) : array;
}

Value *cast_to_dtype(Value *value, NDDType dtype) {
    Value *array = new_array(nd_cast(host_array_for(value, dtype), dtype, HERE), KIND_NUMPY);
    return is_number(value) ? array_scalar(array) : array;
}

/* The elements are widened on the host, since a device may lack float64. */
static const void *elements_as(NDArray *array, NDDType dtype) {
    NDArray *on_host = temporary(nd_as_in_context(temporary(nd_detach(array)), nd_cpu(0), HERE));
    size_t count = (size_t)nd_size(array);
    check_item_count(count);
    void *elements = allocate(count, nd_dtype_size(dtype));
    nd_to_host(temporary(nd_cast(on_host, dtype)), elements, count * nd_dtype_size(dtype), HERE);
    check_library();
    return elements;
}

const double *numbers_of(NDArray *array) {
    return elements_as(array, ND_FLOAT64);
}

typedef struct Reader {
    NDShape shape;
    NDDType dtype;
    const void *elements;
    size_t position;
} Reader;

static Reader open_reader(NDArray *array) {
    NDDType dtype = nd_dtype(array);
    return (Reader){nd_shape(array), dtype,
                    elements_as(array, is_float_dtype(dtype) ? ND_FLOAT64 : ND_INT64), 0};
}

static Value *read_axis(Reader *reader, int axis) {
    if (axis < reader->shape.ndim) {
        Value *list = new_value(KIND_LIST);
        check_item_count((size_t)reader->shape.dims[axis]);
        while ((int64_t)list->count < reader->shape.dims[axis]) {
            append(list, read_axis(reader, axis + 1));
        }
        return list;
    }
    if (is_float_dtype(reader->dtype)) {
        return new_float(((const double *)reader->elements)[reader->position++]);
    }
    int64_t integer = ((const int64_t *)reader->elements)[reader->position++];
    return reader->dtype == ND_BOOL ? new_bool(integer != 0) : new_int(integer);
}

Value *array_to_list(Value *array) {
    Reader reader = open_reader(array->array);
    return read_axis(&reader, 0);
}

Value *array_scalar(Value *array) {
    if (nd_size(array->array) != 1) {
        raise_error(ERROR_VALUE, "an array of %lld elements is not a scalar",
                    (long long)nd_size(array->array));
    }
    Reader reader = open_reader(array->array);
    Value *scalar = read_axis(&reader, reader.shape.ndim);
    if (scalar->kind != KIND_BOOL) {
        scalar->dtype = reader.dtype;
    }
    return scalar;
}

Value *array_text(Value *array, NDPrintStyle style) {
    char *bytes = NULL;
    size_t length = 0;
    Value *owner = new_value(KIND_MEMORY);
    FILE *stream = open_memstream(&bytes, &length);
    if (stream == NULL) {
        raise_out_of_memory();
    }
    nd_print(array->array, .stream = stream, .style = style, HERE);
    bool is_whole = fclose(stream) == 0 && length > 0;
    owner->bytes = bytes;
    check_library();
    if (!is_whole) {
        raise_out_of_memory();
    }
    return new_string(bytes, length - 1);
}
