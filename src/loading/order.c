/* Which rows each batch has. That depends only on the key, the epoch and the rank. */
#include "loading/loader.h"

#include "device/scalar_math.h"

int64_t loader_batch_count(const Loader *loader) {
    return loader->options.drop_last ? loader->rows / loader->batch_size
                                     : divide_up(loader->rows, loader->batch_size);
}

int64_t loader_rows_of_batch(const Loader *loader, int64_t number) {
    return min_int64(loader->batch_size, loader->rows - number * loader->batch_size);
}

Range loader_part_of_batch(const Loader *loader, int64_t number) {
    int64_t count = loader_rows_of_batch(loader, number);
    int64_t first = number * loader->batch_size;
    return (Range){first + part_start(count, loader->ranks, loader->rank),
                   first + part_start(count, loader->ranks, loader->rank + 1)};
}

uint64_t loader_epoch_key(const Loader *loader) {
    return threefry(loader->key, (uint64_t)loader->epoch);
}

/* Fisher and Yates's shuffle. With 64 random bits, the remainder's bias is too small to measure. */
void loader_fill_order(const Loader *loader, int64_t *order) {
    uint64_t key = loader_epoch_key(loader);
    for (int64_t row = 0; row < loader->rows; row++) {
        int64_t other = loader->options.shuffle
                            ? (int64_t)(threefry(key, (uint64_t)row) % (uint64_t)(row + 1))
                            : row;
        order[row] = other == row ? row : order[other];
        order[other] = row;
    }
}
