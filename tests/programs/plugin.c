/* A plugin that leaves work queued, for plugin_host.c. */
#include <ndarray.h>

int run_plugin(void);

int run_plugin(void) {
    ND_SCOPE;
    ND_CONTEXT(nd_num_gpus() > 0 ? nd_gpu(0) : nd_cpu(0));
    NDArray *matrix = nd_ones(ND_SHAPE(128, 128));
    bool is_right = nd_asscalar(nd_mean(nd_dot(matrix, matrix))) == 128;
    for (int round = 0; round < 50; round++) {
        matrix = nd_divide(nd_dot(matrix, matrix), nd_scalar(128));
    }
    return is_right && matrix != NULL ? 0 : 1;
}
