/* A trial of each kind of kernel. */
#ifndef NDINFO_PRIMITIVES_H
#define NDINFO_PRIMITIVES_H

#include <ndarray.h>

typedef struct Primitive {
    const char *name;
    NDArray *(*compute)(NDArray *x); /* on the default context, from a square matrix in (-1, 1) */
    double tolerance;                /* relative to the largest element of the result */
    bool needs_float64;
} Primitive;

/* It ends with a zeroed one. */
extern const Primitive primitives[];

#endif
