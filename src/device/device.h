/* A device, and the interface that a back end gives it. Devices last as long as the process. */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include "base/profile.h"
#include "device/kernel.h"
#include "device/pool.h"
#include "device/script.h"
#include <stdatomic.h>

enum {
    MOST_IMMEDIATE_ELEMENTS = 256
};

/* Dense elements in the host's memory, or one that stands for all. */
typedef struct Argument {
    const void *elements;
    bool is_repeated;
} Argument;

typedef struct Backend {
    /* Runs on the caller, and records no fault. It may leave the real allocation to `run`. */
    bool (*acquire)(Buffer *buffer);

    /* These run as the device's tasks. A kernel is done once later ones are sure to see it. */
    void (*release)(Buffer *buffer);
    bool (*run)(Device *device, const Kernel *kernel);
    bool (*fill_with_nan)(Buffer *buffer); /* sets every bit, which is NaN in each float dtype */
    void (*free_scratch)(Device *device);  /* the working memory that kernels keep */

    /* Optional, and a task that never waits: starts a transfer to the host if `ticket` is NULL, and
     * otherwise asks how that is going. The ticket is NULL again once it is over or has failed. */
    bool (*advance_download)(Device *device, const Kernel *kernel, void **ticket);

    /* Optional tasks, for a kernel that checks. The first queues it, and leaves what it finds under
     * the doubt's number. The second is then the task's settler: see engine/engine.h. */
    bool (*run_in_doubt)(Device *device, const Kernel *kernel, int doubt);
    bool (*settle)(Device *device, const Kernel *kernel, int doubt, bool waits, bool *is_over);

    /* Optional, and runs on the caller: one instruction, in a dtype that is stored as computed. */
    void (*apply)(void *results, Opcode opcode, NDDType dtype, const Argument *arguments,
                  int count);

    /* Optional, and runs on the caller. The script has one reference. */
    Script *(*write_script)(const ScriptLine *lines, size_t count);

    /* Optional: the bytes of a product's packed factor, or 0 if it would not use one. */
    size_t (*packed_bytes)(const Kernel *product);

    /* Only for the host: whether a program, which takes a convolution's features as that input, is
     * an epilogue. It then gives the positions of the program's inputs that the epilogue takes. */
    bool (*find_epilogue)(const Kernel *convolution, const Kernel *program, int input,
                          Epilogue *epilogue, int *positions);

    /* Optional, and runs on the caller: says whether a routine may go `by_lapack`. */
    bool (*load_lapack)(bool *is_there);

    /* Only for devices other than the host. It leaves all their drivers safe to tear down, yet
     * still usable. */
    void (*prepare_exit)(void);

    /* Likewise, and runs on the caller: checks and retains the user's memory for a buffer. */
    bool (*adopt)(Buffer *buffer, void *memory, bool *is_read_only);
} Backend;

struct Device {
    const Backend *backend;
    NDContext context;
    char name[24];         /* "gpu(0)" */
    char description[320]; /* what it really is */
    bool is_host;
    bool is_real_gpu;
    bool has_float64;
    bool selects; /* its sort can stop at the first few positions */
    size_t largest_buffer;
    size_t memory_size;

    Lane lane;
    Pool pool;
    Device *next_in_use;
    int64_t kernels;
    int64_t bytes_from_host;
    int64_t bytes_to_host;
    int64_t caller_waits;

    /* The back end's tasks count these. */
    atomic_long kernel_builds;
    atomic_long source_builds;
    atomic_long launches;
    atomic_long worker_waits;
    atomic_long own_allocations; /* beside the pool's */
};

/* Fails if the device cannot hold such an array at all. The shape has passed shape_check. */
bool device_check_array(const Device *device, const NDShape *shape, NDDType dtype);

/* Records that the device is out of memory. Returns false. */
bool device_fail_memory(const Device *device, size_t bytes, size_t in_use);

/* Fills a fresh buffer through the back end's `apply`, with no task. The engine must be idle. */
void device_apply(Buffer *buffer, Opcode opcode, NDDType dtype, const Argument *arguments,
                  int count);

/* Calls the function as one of the device's tasks, and waits as engine_run does. */
typedef bool (*DeviceFunction)(Device *device, void *argument);
bool device_call(Device *device, DeviceFunction function, void *argument);

/* Waits until the device has really finished the work that it was given. */
bool device_finish(Device *device);

/* Lets a program's constants depend on how many times it has really run. That count is kept with
 * the tasks, not with the caller, so that a skipped run does not advance it. */
typedef struct Schedule {
    Buffer *counter; /* one int64 on the host */
    void (*apply)(const struct Schedule *schedule, int64_t run, Program *program);
    double settings[3];
} Schedule;

/* A kernel on its way to a device: the payload of its task. */
typedef struct Launch {
    Task *task;
    Device *device;
    Origin origin;
    Schedule schedule;
    Schedule *schedules; /* of a batch's members, which only read their counters */
    bool is_guarded;
    uint64_t awaited_writes; /* if not 0, this many writes of operand 0 are finished when this is */
    bool may_use_scratch;
    size_t bytes_in_use; /* as it was queued */
    void *ticket;
    Kernel kernel;
    Operand operands[];
} Launch;

/* Copies the kernel. The caller fills in the operands and the task's accesses, with room for three
 * more than there are operands, then submits, runs or discards the launch. The extra
 * bytes follow the operands, and last as long as the task. */
Launch *launch_create(Device *device, const Kernel *kernel, size_t extra_bytes);

/* The same for a batch. The caller also fills in the members, and their schedules. */
Launch *launch_create_batch(Device *device, int members, int operands);
void launch_submit(Launch *launch);

/* Gives the operands the shapes that the back end will see. Submitting does this too. */
void launch_simplify(Launch *launch);

/* These add a task's access to a buffer. A write that `covers` the buffer cures its poison. */
void task_read_buffer(Task *task, Buffer *buffer);
void task_write_buffer(Task *task, Buffer *buffer, bool covers, bool suspect);

/* Submits, and waits as engine_run does. On the host, the kernel runs on the caller. */
bool launch_run(Launch *launch);

#endif
