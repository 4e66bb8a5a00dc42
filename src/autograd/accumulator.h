/* The gradient that flows into one node, summed over the edges that read its storage.
 *
 * While every contribution covers the same elements, it is kept in their shape. Otherwise it is
 * spread over a flat array like the storage, which is then updated in place and handed on, so a
 * loop that fills an array row by row costs linear time backward too.
 *
 * More than two contributions to a 16-bit gradient are summed in float32, and rounded once. */
#ifndef AUTOGRAD_ACCUMULATOR_H
#define AUTOGRAD_ACCUMULATOR_H

#include "autograd/tape.h"

struct Flow;

/* What the tape borrows from the operators. An array is returned as a new reference, to `out` if
 * there is one. */
typedef struct Arithmetic {
    Array *(*add)(Array *left, Array *right, Array *out);
    Array *(*copy)(Array *value, Array *out);
    Array *(*reshape)(Array *value, const NDShape *shape);
    Array *(*cast)(Array *value, NDDType dtype);
    Array *(*unscale)(Array *gradient, Array *loss_scale);
    Array *(*sum_examples)(Array *value, Level level); /* the value itself if it has none */
    bool (*differentiate)(const struct Flow *flow);    /* applies the rule of an operation */
} Arithmetic;

typedef struct Accumulator {
    TapeNode *node;
    const Arithmetic *arithmetic;
    Array *value;      /* NULL while the gradient is zero */
    int waiting_terms; /* that `value` keeps alive while it is deferred */
    int narrow_terms;  /* 16-bit contributions to expect, counted only until they are many */
    bool is_spread;
    Array **results; /* in place of those, for a node with several results: each one's gradient */
    bool is_wanted;  /* some variable's gradient flows through the node, or ends there */
    struct GradientTarget *targets; /* the variables that end here */
    bool is_delivered;              /* a leaf that has its gradient already */
    size_t last_giver;              /* for a leaf: the place of the last node that adds to it */
    Layout covered; /* the elements of the storage that `value` is the gradient of */
} Accumulator;

static inline void accumulator_begin(Accumulator *sum, TapeNode *node,
                                     const Arithmetic *arithmetic) {
    memset(sum, 0, offsetof(Accumulator, covered));
    sum->node = node;
    sum->arithmetic = arithmetic;
}

/* Announces contributions to a 16-bit gradient. All are announced before the first is added. */
void accumulator_expect(Accumulator *sum, int terms);

bool accumulator_add(Accumulator *sum, const Layout *layout, Array *gradient);

/* Hands over the sum so far, if it is the gradient of just these elements. Otherwise NULL. */
Array *accumulator_lend(Accumulator *sum, const Layout *layout);

/* For a node with several results. */
bool accumulator_add_result(Accumulator *sum, size_t slot, Array *gradient);

/* A copy of the gradient of these elements, which stays in the accumulator. */
Array *accumulator_copy(Accumulator *sum, const Layout *layout);

/* Frees what it holds, but for the node. */
void accumulator_clear(Accumulator *sum);

/* Empties the accumulator. `*own` gets the gradient of the node's region, or NULL for zero. The
 * gradient of the rest of the storage goes to `previous`, if that is not NULL. */
bool accumulator_take(Accumulator *sum, Array **own, Accumulator *previous);

#endif
