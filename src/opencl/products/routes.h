/* The ways to multiply on a device, and the order in which they are tried. */
#ifndef OPENCL_PRODUCTS_ROUTES_H
#define OPENCL_PRODUCTS_ROUTES_H

#include "opencl/products/plan.h"

const char *route_name(Route route);

/* Reads any choice that `ndinfo --tune` stored, the first time. */
void routes_prepare(Driver *driver);

/* Stores the float32 route and the largest tile for later processes, or removes them. These leave a
 * failure's cause in errno. */
bool routes_store_choice(const Driver *driver, Route route, int largest_tile);
bool routes_remove_choice(const Driver *driver);

/* For other kernels on the tiles: whether a product by the route, in this dtype, has proved itself.
 * If so, they may use its instruction. A route that has not gives no fault. */
bool route_offers_tiles(Driver *driver, Route route, NDDType dtype, bool *is_offered);

/* Takes over the fault that a route met, and says that the route is left out from now on. If the
 * cause was a lack of memory, it leaves the fault and returns false. */
bool route_give_way(Driver *driver, Route route);

#endif
