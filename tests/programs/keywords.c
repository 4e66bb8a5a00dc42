/* Uses of the keyword macros that have drawn warnings from one compiler or another. */
#include <ndarray.h>

int main(void) {
    ND_SCOPE;
    ND_SCOPE;
    ND_RECORD;
    NDArray *x = nd_ones(ND_SHAPE(2, 3), .dtype = ND_FLOAT64);
    NDIndex first = ND_AT(0);
    NDArray *parts[] = {nd_index(x, first), nd_sum(x, .axis = 0, .out = nd_index(x, ND_AT(1)))};
    NDArray *joined = nd_concat(ND_LIST(parts[0], parts[1], nd_index(x, first, first)), 0);
    return nd_asscalar(nd_sum(joined)) == 10 ? 0 : 1;
}
