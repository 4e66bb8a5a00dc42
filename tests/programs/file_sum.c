/* Prints how many arrays a file holds, and the sum of all their elements. */
#include <ndarray.h>

int main(int argc, char **argv) {
    ND_SCOPE;
    nd_set_error_handler(nd_exit_on_error, NULL);
    NDDict *arrays = nd_load(argv[argc - 1]);
    int count = (int)nd_dict_size(arrays);
    double sum = 0;
    for (int item = 0; item < count; item++) {
        NDArray *array = nd_dict_get(arrays, nd_dict_name(arrays, item));
        sum += nd_asscalar(nd_sum(nd_cast(array, ND_FLOAT64)));
    }
    printf("%d arrays, sum %.9g\n", count, sum);
    return 0;
}
