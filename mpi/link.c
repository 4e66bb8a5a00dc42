/* The three collectives. MPI counts in ints, so a large one goes in pieces. */
#include "link.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum {
    LARGEST_PIECE = 1 << 26,
    EAGER_POLLS = 16,
    SHORTEST_NAP = 10000, /* nanoseconds */
    LONGEST_NAP = 500000,
};

const char *link_explain(Link *link, int status) {
    int length = 0;
    if (status == MPI_SUCCESS) {
        return NULL;
    }
    return MPI_Error_string(status, link->message, &length) == MPI_SUCCESS ? link->message
                                                                           : "MPI failed";
}

static int piece_of(size_t left) {
    return (int)(left < LARGEST_PIECE ? left : LARGEST_PIECE);
}

const char *link_broadcast(void *state, void *memory, size_t bytes, int root) {
    Link *link = state;
    int status = MPI_SUCCESS;
    for (size_t done = 0; done < bytes && status == MPI_SUCCESS; done += LARGEST_PIECE) {
        status = MPI_Bcast((char *)memory + done, piece_of(bytes - done), MPI_BYTE, root,
                           link->communicator);
    }
    return link_explain(link, status);
}

/* MPI_Wait would spin, and take the core from the kernels that the slowest rank is still running.
 */
static int wait_gently(MPI_Request *request) {
    struct timespec nap = {0, SHORTEST_NAP};
    for (int poll = 0;; poll++) {
        int is_done = 0;
        int status = MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
        if (status != MPI_SUCCESS || is_done) {
            return status;
        }
        if (poll >= EAGER_POLLS) {
            nanosleep(&nap, NULL);
            nap.tv_nsec += nap.tv_nsec < LONGEST_NAP ? nap.tv_nsec / 8 : 0;
        }
    }
}

/* Every collective starts with one of these, so this is where ranks wait for each other. */
const char *link_all_gather(void *state, void *memory, size_t bytes) {
    Link *link = state;
    if (bytes * (size_t)link->size > LARGEST_PIECE) {
        const char *error = NULL;
        for (int rank = 0; rank < link->size && error == NULL; rank++) {
            error = link_broadcast(link, (char *)memory + (size_t)rank * bytes, bytes, rank);
        }
        return error;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    int status = MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, memory, (int)bytes, MPI_BYTE,
                                link->communicator, &request);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait */
    return link_explain(link, status == MPI_SUCCESS ? wait_gently(&request) : status);
}

static MPI_Datatype type_of(NDDType dtype) {
    if (dtype == ND_INT32 || dtype == ND_INT64) {
        return dtype == ND_INT32 ? MPI_INT32_T : MPI_INT64_T;
    }
    return dtype == ND_FLOAT32 ? MPI_FLOAT : MPI_DOUBLE;
}

/* MPI_Allreduce may add in another order on each rank. Here one rank computes each element. */
static int reduce_piece(const Link *link, char *memory, int count, NDDType dtype,
                        MPI_Op operation) {
    for (int rank = 0, start = 0; rank < link->size; start += link->counts[rank++]) {
        link->counts[rank] = count / link->size + (rank < count % link->size);
        link->starts[rank] = start;
    }
    MPI_Datatype type = type_of(dtype);
    int status =
        MPI_Reduce_scatter(MPI_IN_PLACE, memory, link->counts, type, operation, link->communicator);
    if (status != MPI_SUCCESS) {
        return status;
    }
    size_t size = nd_dtype_size(dtype);
    memmove(memory + (size_t)link->starts[link->rank] * size, memory,
            (size_t)link->counts[link->rank] * size);
    return MPI_Allgatherv(MPI_IN_PLACE, 0, type, memory, link->counts, link->starts, type,
                          link->communicator);
}

/* MPI_MAX and MPI_MIN may keep a NaN or lose it. */
#define DEFINE_EXTREME(name, T, beats)                                                             \
    static void name##_of_##T(const T *others, T *own, int count) {                                \
        for (int item = 0; item < count; item++) {                                                 \
            bool wins = others[item] beats own[item] || isnan(others[item]);                       \
            own[item] = wins ? others[item] : own[item];                                           \
        }                                                                                          \
    }
#define DEFINE_OPERATION(name, beats)                                                              \
    DEFINE_EXTREME(name, float, beats)                                                             \
    DEFINE_EXTREME(name, double, beats)                                                            \
    static void name(void *others, void *own, int *count, MPI_Datatype *type) {                    \
        *type == MPI_FLOAT ? name##_of_float(others, own, *count)                                  \
                           : name##_of_double(others, own, *count);                                \
    }
/* NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signature */
DEFINE_OPERATION(maximum, >)
DEFINE_OPERATION(minimum, <)
/* NOLINTEND(readability-non-const-parameter) */

const char *link_all_reduce(void *state, void *memory, size_t count, NDDType dtype,
                            NDCombine combine) {
    const MPI_Op operations[] = {
        [ND_COMBINE_SUM] = MPI_SUM, [ND_COMBINE_MAX] = MPI_MAX, [ND_COMBINE_MIN] = MPI_MIN};
    MPI_Op operation = operations[combine];
    bool is_ours = combine != ND_COMBINE_SUM && (dtype == ND_FLOAT32 || dtype == ND_FLOAT64);
    int status = is_ours
                     ? MPI_Op_create(combine == ND_COMBINE_MAX ? maximum : minimum, 1, &operation)
                     : MPI_SUCCESS;
    is_ours = is_ours && status == MPI_SUCCESS;
    for (size_t done = 0; done < count && status == MPI_SUCCESS; done += LARGEST_PIECE) {
        status = reduce_piece(state, (char *)memory + done * nd_dtype_size(dtype),
                              piece_of(count - done), dtype, operation);
    }
    if (is_ours) {
        MPI_Op_free(&operation);
    }
    return link_explain(state, status);
}
