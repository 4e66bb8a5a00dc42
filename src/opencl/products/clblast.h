/* Calling CLBlast's matrix product. These need the lock on CLBlast. */
#ifndef OPENCL_PRODUCTS_CLBLAST_H
#define OPENCL_PRODUCTS_CLBLAST_H

#include "opencl/runtime/driver.h"
#include <clblast_c.h>

typedef struct Side {
    CLBlastTranspose transpose;
    cl_mem memory;
    size_t offset;
    size_t leading;
    size_t batch_stride;
} Side;

typedef struct Product {
    Side a;
    Side b;
    Side c;
    size_t batch;
    size_t rows;
    size_t depth;
    size_t columns;
    bool is_double;
    bool accumulate;
} Product;

/* A single product makes its padded copies in the driver's scratch memory. */
CLBlastStatusCode clblast_enqueue(Driver *driver, const Product *product);

/* What CLBlast needs for the padded copies of one product's matrices. */
bool clblast_measure_copies(Driver *driver, const Product *product, size_t *bytes);

/* Whether the parameters in force give right products. Launches nothing. */
bool clblast_judge_parameters(Driver *driver, bool is_double, bool *is_sound);

/* The side of the smallest cube that leaves the direct kernel for the indirect one. */
bool clblast_find_threshold(Driver *driver, bool is_double, size_t *side);

/* Whether CLBlast would get this batch right. Records no fault. */
bool clblast_can_batch(Driver *driver, const Product *product);

#endif
