/* The seeded stream, and explicit keys. A draw has a key, and an element's bits are Threefry of
 * that key and its position, so they do not depend on the device or on how work is split. */
#include "device/scalar_math.h"
#include "dispatch/trace.h"
#include "ndarray/capture.h"
#include "ops/random/random.h"
#include "world/world.h"

static RandomStream stream;

void nd_random_seed(uint64_t seed) {
    PUBLIC_CALL(NULL);
    if (call_check_not_in_jit("seeding")) {
        random_restore((RandomStream){seed, 0});
    }
}

RandomStream random_save(void) {
    return stream;
}

void random_restore(RandomStream saved) {
    stream = saved;
}

static uint64_t draw_key(void) {
    uint64_t key = threefry(stream.seed, stream.draws++);
    capture_drawn_key(key);
    return key;
}

Key random_next_key(void) {
    return (Key){trace_next_key(draw_key), true};
}

static uint64_t bits_of(NDRandomKey key) {
    return (uint64_t)key.words[0] << 32 | key.words[1];
}

Key random_key_or_next(NDRandomKey key) {
    return key.is_given ? (Key){bits_of(key), false} : random_next_key();
}

Key key_fold_in(Key key, uint64_t data) {
    Key folded = {threefry(key.bits, data), key.is_drawn};
    capture_folded_key(folded.bits, key.bits, data);
    return folded;
}

Key random_key_for_rank(NDRandomKey key) {
    Key chosen = random_key_or_next(key);
    return chosen.is_drawn && process_rank() > 0 ? key_fold_in(chosen, (uint64_t)process_rank())
                                                 : chosen;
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
