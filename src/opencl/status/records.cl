/* What each check that is still in doubt has found. The struct is that of driver.h. */

typedef struct Record {
    long element; /* the first that was bad, or INT_MAX */
    uchar value[8];
} Record;

/* `checks` has a bit for each record. */
static inline bool any_has_failed(__global const Record *records, ulong checks) {
    bool has_failed = false;
    while (checks != 0) {
        int last = 63 - clz(checks);
        has_failed |= records[last].element != INT_MAX;
        checks ^= 1UL << last;
    }
    return has_failed;
}
