/* A test's three repeats have the usual engine, the synchronous one, and a transport that must run
 * on the caller. */
#include "world/ranks.h"

#include "base/dtype.h"
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_RANKS = 3,
    SLOT_BYTES = 4096
};

static struct {
    pthread_barrier_t barrier;
    max_align_t slots[MOST_RANKS][SLOT_BYTES / sizeof(max_align_t)];
} * shared;

static int own_rank;
static int rank_count;
static atomic_int reductions;
static atomic_int broadcasts;
static atomic_bool is_broken;

int reductions_so_far(void) {
    return reductions;
}

int broadcasts_so_far(void) {
    return broadcasts;
}

void break_transport(void) {
    is_broken = true;
}

static const char *open_transport(void *state, int *rank, int *size, bool *needs_caller) {
    (void)state;
    *rank = own_rank;
    *size = rank_count;
    *needs_caller = test_repeat() == 2;
    return NULL;
}

/* The first wait lets the others finish reading what was there before. */
static void post(const void *memory, size_t bytes) {
    REQUIRE(bytes <= SLOT_BYTES, "%zu bytes do not fit a slot", bytes);
    pthread_barrier_wait(&shared->barrier);
    memcpy(shared->slots[own_rank], memory, bytes);
    pthread_barrier_wait(&shared->barrier);
}

static const char *all_gather(void *state, void *memory, size_t bytes) {
    (void)state;
    if (is_broken) {
        return "the cable is cut";
    }
    post((char *)memory + (size_t)own_rank * bytes, bytes);
    for (int rank = 0; rank < rank_count; rank++) {
        memcpy((char *)memory + (size_t)rank * bytes, shared->slots[rank], bytes);
    }
    return NULL;
}

static const char *broadcast(void *state, void *memory, size_t bytes, int root) {
    (void)state;
    post(memory, bytes);
    memcpy(memory, shared->slots[root], bytes);
    broadcasts++;
    return NULL;
}

static const char *all_reduce(void *state, void *memory, size_t count, NDDType dtype,
                              NDCombine combine) {
    (void)state;
    post(memory, count * nd_dtype_size(dtype));
    for (int64_t item = 0; item < (int64_t)count; item++) {
        double total = scalar_to_double(dtype, element_read(dtype, shared->slots[0], item));
        for (int rank = 1; rank < rank_count; rank++) {
            double value = scalar_to_double(dtype, element_read(dtype, shared->slots[rank], item));
            const double results[] = {total + value, fmax(total, value), fmin(total, value)};
            total = results[combine];
        }
        element_write(dtype, memory, item, scalar_from_double(dtype, total));
    }
    reductions++;
    return NULL;
}

static _Noreturn void be_rank(void (*body)(NDWorld *world, int rank)) {
    setenv("NDARRAY_ENGINE", test_repeat() == 1 ? "sync" : "async", 1);
    support_begin();
    {
        ND_SCOPE;
        NDTransport transport = {sizeof transport, NULL,      open_transport,
                                 all_gather,       broadcast, all_reduce};
        NDWorld *world = nd_world(&transport);
        body(world, own_rank);
        nd_world_leave(world);
    }
    support_end();
    exit(0);
}

/* Fails the test. The ranks that are left would wait for the missing one forever. */
static _Noreturn void abandon_ranks(const pid_t *children, int count) {
    for (int rank = 0; rank < count; rank++) {
        kill(children[rank], SIGKILL);
    }
    _exit(1);
}

void run_on_ranks(int count, void (*body)(NDWorld *world, int rank)) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, (unsigned)count);
    rank_count = count;
    pid_t children[MOST_RANKS] = {0};
    for (own_rank = 0; own_rank < count; own_rank++) {
        children[own_rank] = fork();
        if (children[own_rank] < 0) {
            perror("fork");
            abandon_ranks(children, own_rank);
        }
        if (children[own_rank] == 0) {
            be_rank(body);
        }
    }
    for (int ended = 0; ended < count; ended++) {
        int status = 0;
        wait(&status);
        if (status != 0) {
            abandon_ranks(children, count); /* the rank has reported its own failure */
        }
    }
}
