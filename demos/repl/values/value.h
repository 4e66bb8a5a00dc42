/* The shell's values. They are counted, and each new one starts out in a pool that is drained after
 * every statement. So code never frees a temporary, and an error can jump past it. */
#ifndef REPL_VALUE_H
#define REPL_VALUE_H

#include <ndarray.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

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
    KIND_BUILTIN,  /* items: a method's own value */
    KIND_OPERATOR, /* the same */
    KIND_TYPE,
    KIND_ERROR_TYPE,
    KIND_ERROR,  /* items: the message and the trace */
    KIND_MODULE, /* items: a dict of its members, its name and its help */
    KIND_ARRAY,
    KIND_NUMPY, /* an array on the host that behaves as NumPy's */
    KIND_CONTEXT,
    KIND_DTYPE,
    KIND_MODE, /* what autograd.record() gives */
    KIND_OPTIMIZER,
    KIND_LOADER,
    KIND_HANDLE, /* any other of the library's handles, for the shell's own use */
    KIND_ZIP,    /* items: iterables that are walked in step, only as a loop asks */
    KIND_CELL,   /* items: a variable's value, if it has one */
    KIND_MEMORY, /* bytes for the shell's own use */
    KIND_LIMIT
} Kind;

typedef struct Value Value;
typedef struct Builtin Builtin;
typedef struct Node Node;

struct Value {
    Kind kind;
    NDDType dtype; /* of a number that came from an array; it prints as NumPy's would */
    size_t references;
    Value **items; /* every value that this one refers to */
    size_t count;
    size_t capacity;
    char *bytes;     /* a string's UTF-8, or a dict's table */
    size_t length;   /* of a string in bytes, or of a dict in pairs */
    size_t room;     /* in `bytes` */
    Value *previous; /* in the collector's ring; NULL for a value that cannot be in a cycle */
    Value *next;
    size_t outside_references; /* during a collection */
    union {
        int64_t integer; /* also a type's Kind, and an error's ErrorKind */
        double number;
        const Node *node;
        const Builtin *builtin;
        const NDOperatorInfo *op;
        NDArray *array;
        void *handle;
        NDContext ctx;
        Value *next_dead;
    };
};

/* A list or a string beyond these is far more likely a mistake than a need. */
enum {
    MOST_ITEMS = 1 << 25,
    MOST_BYTES = 1 << 30
};

extern Value *const NONE;
extern Value *const ELLIPSIS;

Value *retain(Value *value);
void release(Value *value);

/* Keeps a value alive until the pool is next drained, whatever happens to its owner. */
Value *hold(Value *value);
size_t pool_mark(void);
void pool_drain(size_t mark);
Value *pool_drain_but(size_t mark, Value *kept);

Value *new_value(Kind kind);
Value *new_tagged(Kind kind, int64_t integer);
Value *new_bool(bool truth);
Value *new_int(int64_t integer);
Value *new_float(double number);
Value *new_pair(Value *first, Value *second);

/* Zeroed memory that lasts as long as `owner`, or with no owner until the pool is drained. */
void *allocate(Value *owner, size_t count, size_t size);
void *reallocate(void *memory, size_t count, size_t size);

/* Both return the container. */
Value *append(Value *container, Value *item);
Value *extend(Value *container, Value *iterable);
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

static inline bool is_array(const Value *value) {
    return value->kind == KIND_ARRAY || value->kind == KIND_NUMPY;
}

static inline bool is_drawn_lazily(const Value *value) {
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

/* cycles.c. Counting alone never frees values that refer to each other, such as an inner function
 * and the variable through which it calls itself. */
void cycles_watch(Value *value);
void cycles_forget(Value *value);
void cycles_forget_all(void);

/* Counts the cost of something new, in about the memory of a value, towards the next collection. */
void cycles_note_growth(size_t cost);

/* Call between statements. It collects once the growth has paid for a walk over what is alive. */
void cycles_collect_if_due(void);

/* dict.c */
Value *dict_get(Value *dict, Value *key); /* NULL if it is not there */
void dict_set(Value *dict, Value *key, Value *value);
bool dict_remove(Value *dict, Value *key);
void dict_update(Value *dict, Value *other);
Value *dict_column(Value *dict, int column); /* a list of the keys (0) or the values (1) */
Value *dict_pairs(Value *dict);

/* text.c. A string may be appended to only until something else has seen it. */
Value *new_string(const char *bytes, size_t length);
Value *new_text(const char *text);
Value *new_formatted(const char *format, ...) PRINTF(1);
Value *add_bytes(Value *string, const char *bytes, size_t length);
Value *add_string(Value *string, const Value *other);
Value *add_formatted(Value *string, const char *format, ...) PRINTF(2);
Value *add_character(Value *string, int64_t code_point);
Value *add_repeated(Value *string, const char *text, int64_t times);
bool text_is(const Value *string, const char *text);

/* The bytes in the character there, or 0 if it is not UTF-8. */
size_t character_size(const char *text);
int64_t character_count(const Value *string);
Value *characters_of(const Value *string);
int64_t code_point_of(const Value *character);

#endif
