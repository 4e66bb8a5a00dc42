/* What Python's operators and brackets do to values. */
#ifndef REPL_OPERATIONS_H
#define REPL_OPERATIONS_H

#include "values/value.h"

typedef enum Operation {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_MATMUL,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_EQUAL, /* the comparisons start here */
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_IN,
    OP_NOT_IN,
    OP_IS,
    OP_IS_NOT,
    OP_NEGATE, /* the unary ones start here */
    OP_PLUS,
    OP_INVERT,
    OP_NOT,
    OP_LIMIT
} Operation;

/* arithmetic.c */
extern const char *const operation_symbols[OP_LIMIT];
Value *apply_unary(Operation operation, Value *operand);
Value *apply_binary(Operation operation, Value *left, Value *right);
Value *apply_in_place(Operation operation, Value *left, Value *right);
_Noreturn void refuse_operands(Operation operation, const Value *left, const Value *right);

/* A float that is rounded to, and prints as, an array's dtype. */
Value *new_typed_float(double number, NDDType dtype);
int64_t integer_from_float(double number);

/* compare.c */
bool is_true(Value *value);
bool values_equal(Value *left, Value *right);
Value *apply_comparison(Operation operation, Value *left, Value *right);
void sort_list(Value *list, Value *key_function, bool reverse);

/* sequences.c */
typedef struct Iterator {
    Value *over;
    int64_t position;       /* or, over a loader, the loop's number */
    struct Iterator *parts; /* of a zip */
} Iterator;

Iterator iterate(Value *iterable);
bool iterator_next(Iterator *iterator, Value **item);
Value *list_of(Value *iterable);
int64_t length_of(Value *value);
Value *new_range(int64_t start, int64_t stop, int64_t step);
size_t position_in(Value *sequence, Value *index);
Value *item_get(Value *container, Value *key);
void item_set(Value *container, Value *key, Value *value);
void item_delete(Value *container, Value *key);
_Noreturn void raise_missing_key(Value *dict, Value *key);

/* repr.c */
Value *str_of(Value *value);
Value *repr_of(Value *value);

/* format.c and templates.c */
Value *format_value(Value *value, const char *specification);
Value *convert_value(Value *value, char conversion); /* as after ! in a field; 0 for none */
Value *format_with_percent(Value *template, Value *values);
Value *format_with_braces(Value *template, Value *positional, Value *keywords);

/* attributes.c */
Value *attribute_find(Value *value, Value *name); /* NULL if there is none */
Value *attribute_get(Value *value, Value *name);
Value *attribute_names(Value *value);

#endif
