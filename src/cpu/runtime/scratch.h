/* Working memory that is kept from kernel to kernel, so that its pages are not faulted in again.
 * It is for kernels that are not tiny, of which one runs at a time, and it counts against the
 * memory limit. */
#ifndef CPU_RUNTIME_SCRATCH_H
#define CPU_RUNTIME_SCRATCH_H

#include "device/device.h"

typedef enum ScratchUse {
    SCRATCH_PACKING,
    SCRATCH_OPERANDS,
    SCRATCH_LIMIT
} ScratchUse;

/* For the thread that starts the kernel, which asks for packing first. The memory is aligned to a
 * cache line, and valid until the kernel ends or asks for that use again. NULL after a fault. */
void *scratch_reserve(ScratchUse use, size_t bytes);

/* For operands: the common bytes, and then a space for each member of the team, if `each_has_one`
 * asks for that and it takes a modest amount. Otherwise there is one space, and it becomes false.
 */
void *scratch_reserve_spaces(size_t common_bytes, size_t space_bytes, bool *each_has_one);

/* How many bytes the operands may take, for a kernel that has the choice: a modest amount, or
 * `justified` if that is more, within the memory limit. */
size_t scratch_budget(size_t justified);

/* Frees what is too large to keep. Any kernel's thread may call it. */
void scratch_end_kernel(void);
void scratch_free(Device *device);

/* Aligned to a cache line, with huge pages if it is large. Records no fault. */
void *host_allocate(size_t bytes);
void host_free(void *memory, size_t bytes);

/* Call before the first kernel, with the device whose memory limit counts the scratch. */
void scratch_charge_to(Device *device);

#endif
