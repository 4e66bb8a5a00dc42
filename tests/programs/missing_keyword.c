/* Each CALL that tests/scripts/install.sh puts here must fail to compile. */
#include <ndarray.h>

NDArray *misuse(NDArray *x, int i);

NDArray *misuse(NDArray *x, int i) {
    return CALL;
}
