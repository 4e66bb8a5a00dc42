/* Cutting a convolution's windows into regions, each of which unfolds into a bounded space. */
#ifndef CPU_PRODUCTS_REGIONS_H
#define CPU_PRODUCTS_REGIONS_H

#include "cpu/products/unfolding.h"

typedef struct Regions {
    int64_t windows_down; /* of a whole image */
    int64_t windows_across;
    int64_t count; /* for each image, and 1 where a region holds several images */
    /* Of the first region, and of one in the last column, which may be narrower. */
    Unfolding forms[2];
    bool copies_features; /* since those of a region are not one run */
} Regions;

typedef struct Region {
    Unfolding unfolding;
    int form;
    int64_t first_window;
} Region;

/* They depend on the kernel's sizes alone. */
Regions regions_for(const Kernel *kernel);

Region region_numbered(const Regions *regions, int64_t number);

#endif
