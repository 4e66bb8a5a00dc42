/* Each use has one block, which grows to the largest size that was asked for, up to a bound. */
#include "cpu/runtime/scratch.h"

#include "cpu/runtime/parallel.h"
#include <stdlib.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
    LARGE_BYTES = 2 * HUGE_PAGE,
    BUDGET_BYTES = 64 << 20,
    BUDGET_BYTES_PER_MEMBER = 4 << 20,
    /* A kernel that needs more takes far longer than its pages do to fault in. */
    KEPT_BYTES = 24 << 20,
    KEPT_BYTES_PER_MEMBER = 2 << 20,
};

typedef struct Block {
    void *memory;
    size_t bytes;
    bool is_reserved; /* by the kernel that is running */
} Block;

static Block blocks[SCRATCH_LIMIT];

/* Tells the thread of that kernel from those that run tiny ones beside it. */
static _Thread_local bool has_reserved;

void *host_allocate(size_t bytes) {
    bool is_large = bytes >= LARGE_BYTES;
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

/* malloc would keep the pages of all but its largest blocks, as a second cache behind the pool. */
void host_free(void *memory, size_t bytes) {
    if (memory != NULL && bytes >= LARGE_BYTES) {
        madvise(memory, bytes - bytes % HUGE_PAGE, MADV_DONTNEED);
    }
    free(memory);
}

static Device *host;

void scratch_charge_to(Device *device) {
    host = device;
}

static void free_block(Block *block) {
    host_free(block->memory, block->bytes);
    pool_release_scratch(host, block->bytes);
    *block = (Block){NULL};
}

/* What is only kept gives way before the kernel is refused. */
static bool charge(size_t bytes) {
    for (Block *block = blocks; block < blocks + SCRATCH_LIMIT; block++) {
        if (!block->is_reserved && bytes > pool_room_for_scratch(host)) {
            free_block(block);
        }
    }
    return pool_charge_scratch(host, bytes);
}

static bool grow(Block *block, size_t bytes) {
    free_block(block);
    if (!charge(bytes)) {
        return false;
    }
    *block = (Block){host_allocate(bytes), bytes};
    if (block->memory == NULL) {
        free_block(block);
        return FAIL(ND_ERROR_MEMORY, "cpu(0) is out of memory: a kernel needs %zu bytes to work in",
                    bytes);
    }
    return true;
}

void *scratch_reserve(ScratchUse use, size_t bytes) {
    Block *block = &blocks[use];
    if ((bytes > block->bytes || block->memory == NULL) && !grow(block, bytes)) {
        return NULL;
    }
    block->is_reserved = true;
    has_reserved = true;
    return block->memory;
}

size_t scratch_budget(size_t justified) {
    size_t modest = BUDGET_BYTES + (size_t)parallel_team_size() * BUDGET_BYTES_PER_MEMBER;
    size_t room = pool_room_for_scratch(host) + blocks[SCRATCH_OPERANDS].bytes;
    size_t wanted = justified > modest ? justified : modest;
    return room < wanted ? room : wanted;
}

void *scratch_reserve_spaces(size_t common_bytes, size_t space_bytes, bool *each_has_one) {
    size_t for_all = common_bytes + (size_t)parallel_team_size() * space_bytes;
    *each_has_one = *each_has_one && for_all <= scratch_budget(0);
    return scratch_reserve(SCRATCH_OPERANDS, *each_has_one ? for_all : common_bytes + space_bytes);
}

void scratch_end_kernel(void) {
    if (!has_reserved) {
        return;
    }
    has_reserved = false;
    size_t most_kept = KEPT_BYTES + (size_t)parallel_team_size() * KEPT_BYTES_PER_MEMBER;
    for (Block *block = blocks; block < blocks + SCRATCH_LIMIT; block++) {
        block->is_reserved = false;
        if (block->bytes > most_kept) {
            free_block(block);
        }
    }
}

void scratch_free(Device *device) {
    (void)device;
    for (Block *block = blocks; block < blocks + SCRATCH_LIMIT; block++) {
        free_block(block);
    }
}
