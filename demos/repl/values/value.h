/* The shell's values. They are reference-counted, and each new one starts out in an autorelease
 * pool that is drained after every statement. Code therefore never frees a temporary, and an
 * exception can jump past it without a leak. */
#ifndef REPL_VALUE_H
#define REPL_VALUE_H

#include "syntax/tree.h"
#include "values/errors.h"
#include <ndarray.h>

typedef enum Kind {
    KIND_NONE,
    KIND_ELLIPSIS,
    KIND_BOOL,
    KIND_INT,
    KIND_FLOAT,
    KIND_STRING,
    KIND_TUPLE,
    KIND_LIST,
    KIND_DICT,     /* items: key, value, key...; a removed pair is NULL */
    KIND_RANGE,    /* items: start, stop, step */
    KIND_SLICE,    /* the same */
    KIND_FUNCTION, /* items: its source, its defaults, and the cells that it captured */
    KIND_BUILTIN,  /* items: for a method, the value that it is bound to */
    KIND_OPERATOR, /* the same */
    KIND_TYPE,
    KIND_ERROR_TYPE,
    KIND_ERROR,  /* items: the message and the traceback */
    KIND_MODULE, /* items: a dict of its members, its name and its help */
    KIND_ARRAY,
    KIND_NUMPY, /* an array on the host that behaves as NumPy's */
    KIND_CONTEXT,
    KIND_DTYPE,
    KIND_MODE, /* what autograd.record() gives */
    KIND_OPTIMIZER,
    KIND_LOADER,
    KIND_HANDLE, /* any other of the library's handles, for the shell's own use */
    KIND_ZIP,    /* items: iterables, which are advanced together and lazily */
    KIND_CELL,   /* items: a variable's value, if it has one */
    KIND_MEMORY, /* bytes for the shell's own use */
    KIND_SOURCE, /* items: the constants and the names of its syntax tree */
    KIND_LIMIT
} Kind;

typedef struct Value Value;

/* A function that is written in C. Its signature is written as in Python, and it gets one value for
 * each parameter: a tuple for *name, a dict for **name, and NULL where a default applies. A table
 * of builtins ends with a zeroed one. */
typedef struct Builtin {
    const char *name;
    const char *signature;
    Value *(*function)(Value **arguments);
    const char *help;
} Builtin;

struct Value {
    Kind kind;
    NDDType dtype; /* of a number that came from an array; it prints as NumPy's would */
    size_t references;
    Value **items; /* every value that this one refers to */
    size_t count;
    size_t capacity;
    char *bytes;        /* a string's UTF-8, or a dict's table */
    size_t length;      /* of a string in bytes, or of a dict in pairs */
    size_t buffer_size; /* of `bytes`: a string's bytes, or a dict's slots */
    Value *previous;    /* in the collector's ring; NULL for a value that cannot be in a cycle */
    Value *next;
    size_t outside_references; /* during a collection */
    union {
        int64_t integer; /* also a type's Kind, and an error's ErrorKind */
        double number;
        const Node *node;
        Source *source;
        const Builtin *builtin;
        const NDOperatorInfo *op;
        NDArray *array;
        void *handle;
        NDContext ctx;
        Value *next_dead;
    };
};

extern Value *const NONE;
extern Value *const ELLIPSIS;

Value *retain(Value *value);
void release(Value *value);

/* Keeps a value alive until the pool is next drained, whatever happens to its owner. */
Value *autorelease(Value *value);
size_t pool_mark(void);
void pool_drain(size_t mark);
Value *pool_drain_except(size_t mark, Value *kept);

Value *new_value(Kind kind);
Value *new_tagged(Kind kind, int64_t integer);
Value *new_bool(bool truth);
Value *new_int(int64_t integer);
Value *new_float(double number);
Value *new_pair(Value *first, Value *second);

/* Returns zeroed memory that lasts until the pool is drained. */
void *allocate(size_t count, size_t size);
void *reallocate(void *memory, size_t count, size_t size);

Value *new_typed_float(double number,
                       NDDType dtype); /* rounded to the dtype, and printed as NumPy would */

Value *append(Value *container, Value *item); /* returns the container */
void replace(Value *container, size_t position, Value *item);

/* Replaces `count` items by those of a list, which may be NULL. */
void splice(Value *list, size_t start, size_t count, Value *replacement);

static inline bool is_integer(const Value *value) {
    return value->kind == KIND_INT || value->kind == KIND_BOOL;
}

static inline bool is_number(const Value *value) {
    return is_integer(value) || value->kind == KIND_FLOAT;
}

/* A long double holds every 64-bit integer on x86-64 and on AArch64. */
static inline long double exact_number(const Value *number) {
    return is_integer(number) ? (long double)number->integer : number->number;
}

static inline bool is_sequence(const Value *value) {
    return value->kind == KIND_LIST || value->kind == KIND_TUPLE;
}

static inline bool are_comparable_by_items(const Value *left, const Value *right) {
    return left->kind == right->kind &&
           (is_sequence(left) || left->kind == KIND_RANGE || left->kind == KIND_SLICE);
}

static inline bool is_array(const Value *value) {
    return value->kind == KIND_ARRAY || value->kind == KIND_NUMPY;
}

static inline bool is_float_dtype(NDDType dtype) {
    return dtype >= ND_FLOAT32 && dtype <= ND_BFLOAT16;
}

static inline bool is_lazy_iterable(const Value *value) {
    return value->kind == KIND_LOADER || value->kind == KIND_ZIP;
}

/* Whether an optional argument was given, and not as None. */
static inline bool is_given(const Value *value) {
    return value != NULL && value != NONE;
}

const char *kind_name(Kind kind);
const char *type_name(const Value *value);

/* Each raises a TypeError that names `what`. */
int64_t as_integer(Value *value, const char *what);
double as_number(Value *value, const char *what);
const char *as_text(Value *value, const char *what);

int64_t integer_from_float(double number);
_Noreturn void raise_unsupported_operands(Operation operation, const Value *left,
                                          const Value *right);

/* Equality that never looks inside a container or an array, and the `is` operator. */
bool scalars_equal(const Value *left, const Value *right);
bool is_identical(const Value *left, const Value *right);

/* Frees values that only refer to each other, such as an inner function and the variable through
 * which it calls itself. Call it between statements. */
void collect_garbage_if_due(void);
void collect_garbage(void);

/* garbage_collector.c */
void gc_track(Value *value);
void gc_untrack(Value *value);
void gc_untrack_all(void);

/* Counts new memory, in units of about one value, towards the next collection. */
void gc_count_growth(size_t cost);

/* Moves the unreachable containers into the ring `garbage`, but only once the growth has paid for a
 * walk over the live ones. */
void gc_find_garbage_if_due(Value *garbage);

/* strings.c. A string may be appended to only until other code has seen it. */
Value *new_string(const char *bytes, size_t length);
Value *new_text(const char *text);
Value *new_formatted(const char *format, ...) PRINTF(1);
Value *add_bytes(Value *string, const char *bytes, size_t length);
Value *add_string(Value *string, const Value *other);
Value *add_formatted(Value *string, const char *format, ...) PRINTF(2);
Value *add_character(Value *string, int64_t code_point);
Value *add_repeated(Value *string, const char *text, int64_t times);
bool text_is(const Value *string, const char *text);
int64_t character_count(const Value *string);
Value *characters_of(const Value *string);
int64_t code_point_of(const Value *character);

/* suggestions.c. Returns "; did you mean 'x'?" for the nearest in a list of strings, or "". */
const char *suggestion(const char *wanted, const Value *names);

/* exceptions.c. Call errors_initialize first, from main. */
void errors_initialize(void);
Value *new_error(ErrorKind kind, Value *message);
bool error_is(const Value *error, ErrorKind kind);
_Noreturn void raise_value(Value *error);

/* Runs the body, and returns the exception that it raised, or NULL. */
Value *run_protected(void (*body)(void *state), void *state);

/* dict.c */
Value *dict_get(Value *dict, Value *key); /* NULL if the key is absent */
void dict_set(Value *dict, Value *key, Value *value);
bool dict_remove(Value *dict, Value *key);
Value *dict_keys(Value *dict); /* these three return lists */
Value *dict_values(Value *dict);
Value *dict_pairs(Value *dict);

/* range.c */
Value *new_range(int64_t start, int64_t stop, int64_t step);
int64_t range_length(const Value *range);
int64_t range_at(const Value *range, int64_t position);
Value *range_to_list(const Value *range);

#endif
