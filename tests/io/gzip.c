/* Gzip files of several members, whole and damaged, from a file and from a pipe. */
#include "io/helpers.h"

#include <unistd.h>

enum {
    MEMBERS = 3,
    ROOM = 1024,
};

static const char *const formats[] = {"a.csv", "a.params", "a.npy", "a.safetensors", "a.idx"};

typedef struct Packed {
    char bytes[ROOM];
    size_t starts[MEMBERS + 1]; /* the last is the size */
} Packed;

static Packed pack_in_members(const char *name) {
    char plain[ROOM];
    nd_save_array(scratch_path(name), nd_reshape(VECTOR(1, 2, 3), ND_SHAPE(3, 1)));
    size_t size = read_file(scratch_path(name), plain, sizeof plain);
    Packed packed = {0};
    for (size_t member = 0; member < MEMBERS; member++) {
        size_t from = size * member / MEMBERS;
        const char *path = gzipped_file_with(plain + from, size * (member + 1) / MEMBERS - from);
        size_t start = packed.starts[member];
        packed.starts[member + 1] = start + read_file(path, packed.bytes + start, ROOM - start);
    }
    return packed;
}

static NDArray *load_first(const Packed *packed, size_t size) {
    if (test_repeat() % 2 == 0) {
        return nd_load_array(file_with(packed->bytes, size));
    }
    int channel[2];
    ck_assert(pipe(channel) == 0 && write(channel[1], packed->bytes, size) == (ssize_t)size);
    close(channel[1]);
    NDArray *array = nd_load_array(ND_NAME("/proc/self/fd/%d", channel[0]));
    close(channel[0]);
    return array;
}

REPEATED_TEST(every_member_is_read_or_else_it_is_an_error, EACH_DEVICE, 10) {
    Packed packed = pack_in_members(formats[test_repeat() / 2]);
    size_t size = packed.starts[MEMBERS];
    CHECK_VALUES(load_first(&packed, size), 1, 2, 3);
    CHECK_VALUES(load_first(&packed, size + 100), 1, 2, 3);
    for (size_t length = packed.starts[1] + 1; length < size; length++) {
        if (length != packed.starts[2]) {
            CHECK_ERROR(load_first(&packed, length) == NULL, ND_ERROR_FORMAT,
                        "gzip data is cut off");
        }
    }
    for (size_t item = 0; item < 8; item++) {
        Packed damaged = packed;
        damaged.bytes[packed.starts[1 + item / 4] + item % 2] = "\0x"[item / 2 % 2];
        CHECK_ERROR(load_first(&damaged, size) == NULL, ND_ERROR_FORMAT, "gzip data is damaged");
    }
    packed.bytes[size + 5] = 'x';
    CHECK_ERROR(load_first(&packed, size + 6) == NULL, ND_ERROR_FORMAT, "gzip data is damaged");
    packed.bytes[size] = 'x';
    CHECK_ERROR(load_first(&packed, size + 1) == NULL, ND_ERROR_FORMAT, "gzip data is damaged");
}
