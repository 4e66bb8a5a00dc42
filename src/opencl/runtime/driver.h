/* One OpenCL device. After discovery, only the device's tasks call the driver, one at a time,
 * because some drivers are not thread-safe. */
#ifndef OPENCL_RUNTIME_DRIVER_H
#define OPENCL_RUNTIME_DRIVER_H

#include "device/device.h"
#include <CL/cl.h>
#include <sys/queue.h>

enum {
    MARKERS = 8,
    STAGING_SLOTS = 8,
    LONG_LAUNCHES = 4,
    STATUS_SLOTS = MOST_DOUBTS + 1, /* the last is for a check that is waited for */
    LONGEST_PROPERTY = 256,
};

/* A vendor's instruction that multiplies small matrices. */
typedef enum MatrixUnit {
    UNIT_NONE,
    UNIT_TURING,
    UNIT_AMPERE, /* and later */
    UNIT_RDNA3,
    UNIT_RDNA4,
    UNIT_CDNA1,
    UNIT_CDNA2, /* and later */
    UNIT_INTEL_8,
    UNIT_INTEL_16,
    UNIT_LIMIT
} MatrixUnit;

MatrixUnit find_matrix_unit(cl_device_id id, const char *name, const char *extensions);

typedef struct Limits {
    size_t group; /* work-items */
    size_t local_bytes;
    int compute_units;
    int vector_width; /* in floats */
    bool rounds_division;
    int64_t launch_terms;   /* multiply-adds for each compute unit: see progress_launch_budget */
    int64_t longest_run;    /* of a product's depth, in one work-group */
    bool has_few_registers; /* a work-item has about a hundred, as on Intel's GPUs */
    MatrixUnit unit;
} Limits;

/* An event that ends with the first `commands` commands of the compute queue. */
typedef struct Marker {
    cl_event event;
    uint64_t commands;
} Marker;

/* How far the compute queue has got. See progress.h. */
typedef struct Progress {
    uint64_t enqueued;
    uint64_t finished; /* at least */
    Marker markers[MARKERS];
    unsigned marker_count;                 /* so far; the last few are kept */
    int64_t terms;                         /* of the work since the last long launch ended */
    uint64_t long_launches[LONG_LAUNCHES]; /* the commands that ended the last few */
    unsigned long_launch_count;
} Progress;

/* Pinned host memory, whose slots uploads use in turn. See transfer.h. */
typedef struct Staging {
    cl_mem memory;
    char *bytes;
    size_t slot_bytes;
    cl_event events[STAGING_SLOTS];
    uint64_t uploads;
    uint64_t last_arrival; /* the last of them that took the copy queue */
    uint64_t awaited;      /* the compute queue waits for the uploads up to this one */
} Staging;

/* Working memory, which kernels share since the queue runs them in order. */
typedef struct Scratch {
    cl_mem memory;
    size_t bytes;
    uint64_t last_need; /* the last kernel that wanted a large one, and most of it; or 0 */
    bool recurs;        /* that was not the only such kernel of late */
} Scratch;

/* As in status/records.cl. */
typedef struct Record {
    cl_long element;
    Scalar value;
} Record;

/* See status/status.h. */
typedef struct Status {
    cl_mem word; /* one int: the first element whose index was bad, or the first bad input */
    bool may_be_set;
    cl_mem records;
    cl_mem pinned;
    Record *copies;
    Marker reads[STATUS_SLOTS];
} Status;

/* The ways to multiply matrices. See products/routes.h. */
typedef enum Route {
    ROUTE_ROWS,   /* for a few rows */
    ROUTE_MATRIX, /* tiles, through the vendor's instruction */
    ROUTE_TILES,  /* tiles, in plain OpenCL C */
    ROUTE_CLBLAST,
    ROUTE_SIMPLE, /* the smallest tiles, which share nothing between work-items */
    ROUTE_LIMIT
} Route;

typedef enum RouteVerdict {
    UNPROVED,
    PROVED_RIGHT,
    PROVED_WRONG
} RouteVerdict;

typedef struct Routes {
    bool is_prepared;
    bool is_tuned;
    bool prefers_clblast; /* for float32 */
    int largest_tile;
    unsigned failed; /* a bit for each */
    bool is_forced;  /* by ndinfo: `forced` takes every product that it can, without a trial */
    Route forced;
    Route last; /* that was taken */
} Routes;

/* CLBlast's state for one precision. See gemm_parameters.h. */
typedef struct GemmState {
    bool is_configured;
    bool is_built[2];      /* single products, and batches */
    size_t threshold;      /* the side of the smallest cube that takes its indirect kernel, or 0 */
    uint32_t proved_paths; /* a bit for each */
    int fitted_side;       /* of the work-groups that it was cut down to, or 0 */
} GemmState;

typedef struct Driver {
    Device device; /* first, so that each can be found from the other */
    cl_platform_id platform;
    cl_device_id id;
    char identity[5 * LONGEST_PROPERTY]; /* the names and versions that compiled code depends on */
    const char *type;                    /* "GPU", "CPU" or "accelerator" */
    Limits limits;
    /* A CPU driver that runs a work-group as a loop on one core. It gets groups of one work-item,
     * each with a long run of elements. */
    bool is_serial;

    /* Made by the first task. */
    cl_context context;
    cl_command_queue queue; /* in order, for kernels */
    cl_command_queue copy_queue;
    Status status;

    Progress progress;
    Staging staging;
    Scratch scratch;
    size_t bytes_of_copies; /* what CLBlast may still hold for queued batches */
    uint64_t kernels_run;
    LIST_HEAD(, Residence) residences;
    size_t bytes_held;
    size_t bytes_refused; /* by the last allocation, if it failed */
    bool lacked_memory;   /* the last failure changed no array, and freeing memory may cure it */

    void *compiled;                      /* a search tree of our kernels */
    struct UserFunction *user_functions; /* a list, which the library lock guards */
    uint64_t compile_nanoseconds;
    bool has_told_of_compiling;
    bool has_trimmed_cache;
    Routes routes;
    GemmState gemm[2];                 /* float32, and float64 */
    const char *trial_gemm_parameters; /* optional: used in place of the stored ones */
} Driver;

extern const Backend opencl_backend;

/* Fails if the device is not an OpenCL one. */
Driver *driver_of(Device *device);

const char *driver_error_name(cl_int status);

/* Fails, naming the action and the error, unless status is CL_SUCCESS. */
bool driver_check(const Driver *driver, cl_int status, const char *action);

/* The same, for a call that allocates or enqueues, and so may be tried again. */
bool driver_check_attempt(Driver *driver, cl_int status, const char *action);

/* Makes it ready for a kernel. */
bool driver_open(Driver *driver);

static const cl_int all_indices_good = INT32_MAX;

#endif
