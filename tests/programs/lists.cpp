// The macros that write lists in place, in C++. Each list must outlive its own statement.
#include <cstring>
#include <ndarray.h>
#include <vector>

int main() {
    ND_SCOPE;
    std::vector<float> samples = {1, 2, 3};
    NDShape shape = ND_SHAPE(samples.size());
    NDValues values = ND_VALUES(samples[0], samples.size(), 0.5);
    NDList parts = ND_LIST(nd_array(values, shape, nullptr), nd_ones(shape, nullptr));
    const char *name = ND_NAME("layer%d.bias", 7);
    const char *other_name = ND_NAME("layer%d.bias", 8);

    NDReduceOptions reduce = {ND_DEFAULTS(NDReduceOptions)};
    reduce.axes = ND_AXES(samples.size() - 3);
    NDArray *joined = nd_concat(parts, 0, nullptr);
    NDIndexOptions index = {ND_DEFAULTS(NDIndexOptions)};
    index.indices[0] = ND_RANGE(samples.size() - 2, samples.size());
    NDArray *total = nd_sum(nd_index(joined, &index), &reduce);

    int epoch = 0;
    NDNumbers numbers = ND_NUMBERS(ND_NUMBER("epoch", &epoch));
    NDNames names = ND_NAMES(name, other_name);
    bool is_right = nd_asscalar(total, nullptr) == 3.5 &&
                    ND_INTEGERS(samples.size()).values[0] == 3 &&
                    std::strcmp(names.names[0], "layer7.bias") == 0 &&
                    numbers.items[0].dtype == ND_INT32 && ND_CONTEXTS(nd_cpu(0)).count == 1;
    return is_right ? 0 : 1;
}
