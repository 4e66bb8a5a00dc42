/* The seeded stream, and explicit keys. A draw has a key, and an element's bits are Threefry of
 * that key and its position, so they do not depend on the device or on how work is split. */
#include "device/scalar_math.h"
#include "dispatch/trace.h"
#include "ops/random/random.h"
#include "world/world.h"

static RandomStream stream;

void nd_random_seed(uint64_t seed) {
    random_restore((RandomStream){seed, 0});
}

RandomStream random_save(void) {
    return stream;
}

void random_restore(RandomStream saved) {
    PUBLIC_CALL(NULL);
    stream = saved;
}

static uint64_t draw_key(void) {
    return threefry(stream.seed, stream.draws++);
}

uint64_t random_next_key(void) {
    return trace_next_key(draw_key);
}

static uint64_t bits_of(NDRandomKey key) {
    return (uint64_t)key.words[0] << 32 | key.words[1];
}

uint64_t random_key_or_next(NDRandomKey key) {
    return key.is_given ? bits_of(key) : random_next_key();
}

NDRandomKey random_key_for_rank(NDRandomKey key) {
    if (key.is_given || process_rank() < 0) {
        return key;
    }
    NDRandomKey next = nd_random_key(random_next_key());
    return process_rank() > 0 ? nd_random_fold_in(next, (uint64_t)process_rank()) : next;
}

NDRandomKey nd_random_key(uint64_t seed) {
    return (NDRandomKey){{(uint32_t)(seed >> 32), (uint32_t)seed}, true};
}

NDRandomKey nd_random_fold_in(NDRandomKey key, uint64_t data) {
    return nd_random_key(threefry(bits_of(key), data));
}

NDStatus(nd_random_split)(NDRandomKey key, int count, NDRandomKey *keys,
                          const NDCallOptions *options) {
    PUBLIC_CALL(options);
    if (count < 0 || (count > 0 && keys == NULL)) {
        fault_record(ND_ERROR_ARGUMENT, "there is no place for %d keys", count);
        return call_status();
    }
    for (int item = 0; item < count; item++) {
        keys[item] = nd_random_fold_in(key, (uint64_t)item);
    }
    return ND_OK;
}
