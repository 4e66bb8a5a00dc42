/* Writing to a storage without disturbing the values that are held in it.
 *
 * A write that meets no hold is in place. Otherwise a whole overwrite leaves the old contents to
 * the holds and takes a fresh buffer, and a partial one first copies each hold that it meets.
 *
 * The steps are apart so that a launch can do all that may fail before anything that shows. */
#ifndef NDARRAY_FUSION_WRITE_H
#define NDARRAY_FUSION_WRITE_H

#include "ndarray/array.h"

/* A view that keeps the value that the array has now. That of a shared array is copied at once. */
Array *array_hold(const Array *array, Holder holder);

typedef enum WriteKind {
    WRITE_VALUES,
    WRITE_MAYBE,  /* the kernel may leave elements alone, so the old contents must stay in place */
    WRITE_RECIPE, /* spells out the storage's recipe; its value does not change */
} WriteKind;

typedef struct Write {
    Storage *storage;
    Layout layout;
    WriteKind kind;
    bool wants_idle_buffer; /* so that it need not wait for the kernels before it */
    Buffer *fresh;
    Storage *old_value; /* takes the old contents, and the holds */
} Write;

Write write_to(const Array *target, WriteKind kind);

bool write_covers_storage(const Write *write);

/* Gets all that the write needs. No array's value changes. */
bool write_reserve(Write *write);

/* Gives the array a buffer in which nothing is held, so that a write to it will need no other. For
 * calls that write several arrays, and must not run out of memory after the first. */
bool write_prepare(const Array *target);

/* Switches the storage to the buffer that will be written. Inputs must be resolved by now. */
void write_commit(Write *write, Operand *operand, Task *task, bool suspect);

/* After the task is queued, or after a failure: releases what is no longer needed. */
void write_end(Write *write, bool committed);

/* Gives `target`, which is whole and dense, the buffer of `source`, which nobody else refers to. */
bool write_by_exchange(Array *target, Array *source);

/* The two steps of a write that makes a whole storage a stack. The second also ends the write. */
bool write_reserve_old_value(Write *write);
void write_by_stacking(Write *write, Array *rows, Level level);

/* Announces several partial writes that will replace every element of `target` between them, so
 * that they act as one whole overwrite would. */
bool write_discard(Array *target);

#endif
