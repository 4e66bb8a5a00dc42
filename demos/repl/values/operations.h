/* What Python's loops, brackets, operators and formatting do to values. Each file uses only those
 * above it here. */
#ifndef REPL_OPERATIONS_H
#define REPL_OPERATIONS_H

#include "values/arrays.h"

/* iteration.c */
typedef struct Iterator {
    Value *over;
    int64_t position;       /* or, over a loader, the loop's number */
    struct Iterator *parts; /* of a zip */
} Iterator;

Iterator iterate(Value *iterable);
bool iterator_next(Iterator *iterator, Value **item);
int64_t length_of(Value *value);
Value *element_at(Value *sequence, int64_t position); /* of a list, a tuple, a range or an array */
Value *extend(Value *container, Value *iterable);     /* returns the container */
Value *list_of(Value *iterable);
void dict_update(Value *dict, Value *other);

/* repr.c */
Value *str_of(Value *value);
Value *repr_of(Value *value);

/* subscripts.c */
size_t position_in(Value *sequence, Value *index);
Value *item_get(Value *container, Value *key);
void item_set(Value *container, Value *key, Value *value);
void item_delete(Value *container, Value *key);
_Noreturn void raise_missing_key(Value *dict, Value *key);

/* compare.c */
bool is_true(Value *value);
bool values_equal(Value *left, Value *right);
Value *apply_comparison(Operation operation, Value *left, Value *right);

/* format.c */
Value *format_value(Value *value, const char *specification);
Value *convert_value(Value *value, char conversion); /* the letter after ! in a field, or 0 */

/* percent_format.c. The state of a format string that is being filled in, which str.format shares.
 */
typedef struct Formatter {
    const char *cursor;
    Value *positional;
    Value *named;
    size_t used;
} Formatter;

Value *formatter_next_value(Formatter *formatter);
Value *formatter_take(Formatter *formatter, size_t length);
Value *format_with_percent(Value *template, Value *values);

/* arithmetic.c */
Value *apply_unary(Operation operation, Value *operand);
Value *apply_binary(Operation operation, Value *left, Value *right);
Value *apply_in_place(Operation operation, Value *left, Value *right);

#endif
