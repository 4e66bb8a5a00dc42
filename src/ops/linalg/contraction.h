/* Sums of products over labelled axes, for formulas (see dispatch/composite.h). */
#ifndef OPS_LINALG_CONTRACTION_H
#define OPS_LINALG_CONTRACTION_H

#include "ops/linalg/linalg.h"

enum {
    LABEL_LIMIT = 64,
    MOST_TERMS = 32
};

typedef struct Labels {
    int count;
    int of[ND_MAX_AXES]; /* each is below LABEL_LIMIT */
} Labels;

typedef struct Term {
    Array *array;
    Labels labels;
} Term;

/* The product of the terms, summed over the labels that the result lacks. Axes with one label have
 * one extent, or else 1. The result's labels differ, and each is in some term. */
Array *contract(const Term *terms, int count, const Labels *result);

#endif
