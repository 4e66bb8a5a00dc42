/* This must draw a warning: the 1 is not taken for the axis. */
#include <ndarray.h>

int main(void) {
    return nd_sum(nd_ones(ND_SHAPE(2, 3)), 1) == NULL;
}
