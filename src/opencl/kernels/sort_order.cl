/* The order of a sort along the middle axis. It moves entries, of which no two in a row are equal,
 * so any method is stable. An entry is a key's position. Where both fit, the key is packed above
 * that, as a number in the wanted order, and comparing entries reads no memory. */

typedef ulong Entry;
typedef KEY(value) Key;

#define NO_ENTRY ULONG_MAX

typedef struct Keys {
    __global const KEY(stored) * memory;
    long step;
    bool descends;
} Keys;

static inline Keys keys_of_row(__global const KEY(stored) * memory, const Layout *layout, long row,
                               bool descends) {
    Keys keys = {memory + row_start(layout, row), layout->strides[1], descends};
    return keys;
}

static inline Key key_at(Keys keys, long position) {
    return KEY(load)(keys.memory, position * keys.step);
}

#if PACKED

/* The two zeros are equal, and NaN is greatest. Bits are compared, since a device may take
 * subnormal numbers for zero. */
static inline uint order_of(Key key) {
#if KEY_IS_FLOAT
    uint magnitude = as_uint(key) & INT_MAX;
    uint order = as_int(key) < 0 ? 0x80000000U - magnitude : 0x80000000U + magnitude;
    return isnan(key) ? UINT_MAX : order;
#else
    return (uint)key ^ 0x80000000U;
#endif
}

static inline Entry make_entry(Keys keys, long position) {
    uint order = order_of(key_at(keys, position));
    return (Entry)(keys.descends ? ~order : order) << 32 | position;
}

static inline long position_of(Entry entry) {
    return (uint)entry;
}

static inline bool precedes(Keys keys, Entry left, Entry right) {
    return left < right;
}

#else

static inline Entry make_entry(Keys keys, long position) {
    return position;
}

static inline long position_of(Entry entry) {
    return entry;
}

static inline bool is_less(Key left, Key right) {
    return left < right || (IS_NAN(right) && !IS_NAN(left));
}

static inline bool precedes(Keys keys, Entry left, Entry right) {
    if (left == NO_ENTRY || right == NO_ENTRY) {
        return left < right;
    }
    Key left_key = key_at(keys, left);
    Key right_key = key_at(keys, right);
    bool less = is_less(left_key, right_key);
    return less != is_less(right_key, left_key) ? less != keys.descends : left < right;
}

#endif

/* Entries lie as a dense array of the keys' shape would. The last pass leaves plain positions. */
#define PASS_PARAMETERS                                                                            \
    __global const KEY(stored) * key_memory, Layout from, long descends, Layout dense,             \
        __global const Entry *source, long source_offset, __global Entry *target,                  \
        long target_offset, long run_length, long is_last
