/* Each use has one block, which grows to the largest size that was asked for. */
#include "cpu/scratch.h"

#include "base/fault.h"
#include <stdlib.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20
};

static struct {
    void *memory;
    size_t bytes;
} blocks[SCRATCH_LIMIT];

void *host_allocate(size_t bytes) {
    bool is_large = bytes >= (size_t)2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, is_large ? HUGE_PAGE : CACHE_LINE, bytes) != 0) {
        return NULL;
    }
    if (is_large) {
        /* Only advice: without huge pages the memory is merely slower. */
        madvise(memory, bytes, MADV_HUGEPAGE);
    }
    return memory;
}

void *scratch_reserve(ScratchUse use, size_t bytes) {
    if (bytes > blocks[use].bytes || blocks[use].memory == NULL) {
        free(blocks[use].memory);
        blocks[use].memory = host_allocate(bytes);
        blocks[use].bytes = bytes;
    }
    if (blocks[use].memory == NULL) {
        fault_record(ND_ERROR_MEMORY,
                     "cpu(0) is out of memory: a kernel needs %zu bytes to work in", bytes);
    }
    return blocks[use].memory;
}

void scratch_free(void) {
    for (ScratchUse use = 0; use < SCRATCH_LIMIT; use++) {
        free(blocks[use].memory);
        blocks[use].memory = NULL;
    }
}
