/* The parts of ndinfo. It is linked with the library's own objects, and reaches inside them. */
#ifndef NDINFO_H
#define NDINFO_H

#include "opencl/runtime/driver.h"
#include <ndarray.h>

/* Prints the error and gives NULL if there is no such OpenCL device. */
Driver *find_driver(NDContext ctx);

void print_version(void);
void print_device(Driver *driver);
void print_all_devices(void);

/* Each returns the exit status. */
int check_device(NDContext ctx, bool is_quick);
int time_routes(NDContext ctx, bool is_quick);
int tune_device(NDContext ctx, int seconds);
int forget_tuning(NDContext ctx);

typedef struct ProductSize {
    int64_t batch;
    int64_t rows;
    int64_t columns;
    int64_t depth;
} ProductSize;

/* Multiplies small integers, with each side transposed and not. Returns how many elements differ
 * from the CPU's, or -1 after an error. */
int64_t count_wrong_products(NDContext ctx, ProductSize size, NDDType dtype);

/* From now on the route takes every product that it can, with no trial of its own. */
void force_route(Driver *driver, Route route);

/* Of the quickest of several runs, in GFLOP/s. With `as_layer`, the right factor is transposed. */
double product_speed(NDContext ctx, ProductSize size, NDDType dtype, bool as_layer);

double seconds_now(void);

#endif
