/* Making and freeing values, and checking their types. */
#include "values/value.h"

#include <math.h>

#define IMMORTAL (SIZE_MAX / 2)

static Value none = {.kind = KIND_NONE, .references = IMMORTAL};
static Value ellipsis = {.kind = KIND_ELLIPSIS, .references = IMMORTAL};
static Value truths[] = {{.kind = KIND_BOOL, .references = IMMORTAL, .integer = 0},
                         {.kind = KIND_BOOL, .references = IMMORTAL, .integer = 1}};
Value *const NONE = &none;
Value *const ELLIPSIS = &ellipsis;

static Value pool;

void *reallocate(void *memory, size_t count, size_t size) {
    void *moved = reallocarray(memory, count > 0 ? count : 1, size);
    if (moved == NULL) {
        raise_out_of_memory();
    }
    return moved;
}

static void make_room(Value *container, size_t count) {
    if (count > container->capacity) {
        size_t capacity = count > 2 * container->capacity ? count + 3 : 2 * container->capacity;
        container->items = reallocate(container->items, capacity, sizeof(Value *));
        container->capacity = capacity;
        gc_count_growth(capacity * sizeof(Value *) / sizeof(Value));
    }
}

Value *retain(Value *value) {
    value->references++;
    return value;
}

static Value *drop_reference(Value *value, Value *dead) {
    if (value == NULL || --value->references > 0) {
        return dead;
    }
    if (is_array(value) || (value->kind >= KIND_OPTIMIZER && value->kind <= KIND_HANDLE)) {
        nd_free(value->handle);
    }
    if (value->kind == KIND_SOURCE) {
        source_free(value->source);
    }
    gc_untrack(value);
    value->next_dead = dead;
    return value;
}

/* Dead values go on a list, since containers may be nested too deeply for recursion. */
void release(Value *value) {
    Value *dead = drop_reference(value, NULL);
    while (dead != NULL) {
        Value *current = dead;
        dead = current->next_dead;
        for (size_t item = 0; item < current->count; item++) {
            dead = drop_reference(current->items[item], dead);
        }
        free(current->items);
        free(current->bytes);
        free(current);
    }
}

/* Emptying a container breaks its cycles, and reference counting then frees the others. */
void collect_garbage_if_due(void) {
    Value garbage;
    garbage.previous = &garbage;
    garbage.next = &garbage;
    gc_find_garbage_if_due(&garbage);
    while (garbage.next != &garbage) {
        Value *value = retain(garbage.next);
        gc_untrack(value);
        while (value->count > 0) {
            release(value->items[--value->count]);
        }
        release(value);
    }
}

void collect_garbage(void) {
    gc_count_growth(SIZE_MAX / 2);
    collect_garbage_if_due();
}

Value *autorelease(Value *value) {
    make_room(&pool, pool.count + 1);
    pool.items[pool.count++] = retain(value);
    return value;
}

size_t pool_mark(void) {
    return pool.count;
}

void pool_drain(size_t mark) {
    while (pool.count > mark) {
        release(pool.items[--pool.count]);
    }
}

Value *pool_drain_except(size_t mark, Value *kept) {
    autorelease(kept);
    pool.count--;
    pool_drain(mark);
    pool.items[pool.count++] = kept;
    return kept;
}

Value *new_value(Kind kind) {
    make_room(&pool, pool.count + 1);
    Value *value = reallocate(NULL, 1, sizeof *value);
    *value = (Value){.kind = kind};
    gc_track(value);
    return autorelease(value);
}

Value *new_tagged(Kind kind, int64_t integer) {
    Value *value = new_value(kind);
    value->integer = integer;
    return value;
}

Value *new_bool(bool truth) {
    return &truths[truth];
}

Value *new_int(int64_t integer) {
    return new_tagged(KIND_INT, integer);
}

Value *new_float(double number) {
    Value *value = new_value(KIND_FLOAT);
    value->number = number;
    return value;
}

Value *new_typed_float(double number, NDDType dtype) {
    bool is_narrow = dtype != ND_DTYPE_DEFAULT && dtype != ND_FLOAT64;
    Value *value = new_float(is_narrow ? (float)number : number);
    value->dtype = dtype;
    return value;
}

Value *new_pair(Value *first, Value *second) {
    return append(append(new_value(KIND_TUPLE), first), second);
}

void *allocate(size_t count, size_t size) {
    Value *memory = new_value(KIND_MEMORY);
    memory->bytes = reallocate(NULL, count, size);
    memset(memory->bytes, 0, count * size);

    return memory->bytes;
}

Value *append(Value *container, Value *item) {
    check_item_count(container->count + 1);
    make_room(container, container->count + 1);
    container->items[container->count++] = retain(item);
    return container;
}

void replace(Value *container, size_t position, Value *item) {
    Value *old = container->items[position];
    container->items[position] = item != NULL ? retain(item) : NULL;
    release(old);
}

void splice(Value *list, size_t start, size_t count, Value *replacement) {
    size_t added = replacement != NULL ? replacement->count : 0;
    check_item_count(list->count + added);
    make_room(list, list->count + added + 1);
    for (size_t item = 0; item < count; item++) {
        replace(list, start + item, NULL);
    }
    memmove(list->items + start + added, list->items + start + count,
            (list->count - start - count) * sizeof(Value *));
    for (size_t item = 0; item < added; item++) {
        list->items[start + item] = retain(replacement->items[item]);
    }
    list->count += added - count;
}

const char *kind_name(Kind kind) {
    static const char *const names[KIND_LIMIT] = {
        [KIND_NONE] = "NoneType",
        [KIND_ELLIPSIS] = "ellipsis",
        [KIND_BOOL] = "bool",
        [KIND_INT] = "int",
        [KIND_FLOAT] = "float",
        [KIND_STRING] = "str",
        [KIND_TUPLE] = "tuple",
        [KIND_LIST] = "list",
        [KIND_DICT] = "dict",
        [KIND_RANGE] = "range",
        [KIND_SLICE] = "slice",
        [KIND_FUNCTION] = "function",
        [KIND_BUILTIN] = "builtin_function_or_method",
        [KIND_OPERATOR] = "operator",
        [KIND_TYPE] = "type",
        [KIND_ERROR_TYPE] = "type",
        [KIND_MODULE] = "module",
        [KIND_ARRAY] = "NDArray",
        [KIND_NUMPY] = "numpy.ndarray",
        [KIND_CONTEXT] = "Context",
        [KIND_DTYPE] = "dtype",
        [KIND_MODE] = "autograd scope",
        [KIND_OPTIMIZER] = "Optimizer",
        [KIND_LOADER] = "Loader",
        [KIND_ZIP] = "zip",
    };
    return names[kind] != NULL ? names[kind] : "object";
}

const char *type_name(const Value *value) {
    return value->kind == KIND_ERROR ? error_name((ErrorKind)value->integer)
                                     : kind_name(value->kind);
}

int64_t as_integer(Value *value, const char *what) {
    if (!is_integer(value)) {
        raise_error(ERROR_TYPE, "%s must be an integer, not %s", what, type_name(value));
    }
    return value->integer;
}

double as_number(Value *value, const char *what) {
    if (!is_number(value)) {
        raise_error(ERROR_TYPE, "%s must be a number, not %s%s", what, type_name(value),
                    value->kind == KIND_ARRAY ? "; .asscalar() gives one" : "");
    }
    return is_integer(value) ? (double)value->integer : value->number;
}

const char *as_text(Value *value, const char *what) {
    if (value->kind != KIND_STRING) {
        raise_error(ERROR_TYPE, "%s must be a string, not %s", what, type_name(value));
    }
    if (strlen(value->bytes) != value->length) {
        raise_error(ERROR_VALUE, "%s holds a null character", what);
    }
    return value->bytes;
}

int64_t integer_from_float(double number) {
    if (isnan(number)) {
        raise_error(ERROR_VALUE, "cannot convert float NaN to integer");
    }
    check_overflow(!(number >= -0x1p63 && number < 0x1p63));
    return (int64_t)number;
}

void raise_unsupported_operands(Operation operation, const Value *left, const Value *right) {
    raise_error(ERROR_TYPE, "'%s' does not work on %s%s%s", operation_symbols[operation],
                type_name(left), right != NULL ? " and " : "",
                right != NULL ? type_name(right) : "");
}

bool is_identical(const Value *left, const Value *right) {
    bool is_tag = left->kind == KIND_INT || left->kind == KIND_TYPE || left->kind == KIND_DTYPE ||
                  left->kind == KIND_ERROR_TYPE;
    return left == right ||
           (is_tag && left->kind == right->kind && left->integer == right->integer);
}

static bool is_dtype_named(const Value *dtype, const Value *name) {
    return dtype->kind == KIND_DTYPE && name->kind == KIND_STRING &&
           strcmp(name->bytes, nd_dtype_name((NDDType)dtype->integer)) == 0;
}

bool scalars_equal(const Value *left, const Value *right) {
    if (is_number(left) && is_number(right)) {
        return exact_number(left) == exact_number(right);
    }
    if (left->kind != right->kind) {
        return is_dtype_named(left, right) || is_dtype_named(right, left);
    }
    if (left->kind == KIND_STRING) {
        return left->length == right->length &&
               memcmp(left->bytes, right->bytes, left->length) == 0;
    }
    return left->kind == KIND_CONTEXT ? nd_context_equal(left->ctx, right->ctx)
                                      : is_identical(left, right);
}
