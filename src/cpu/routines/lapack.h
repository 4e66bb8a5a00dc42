/* The system's LAPACK, which is loaded at its first use, so that other programs pay nothing. */
#ifndef CPU_ROUTINES_LAPACK_H
#define CPU_ROUTINES_LAPACK_H

#include "device/kernel.h"
#include "device/pool.h"

/* It needs the library lock, and fails only if the user named a library that cannot be used. */
bool lapack_load(bool *is_there);

bool lapack_run(const Kernel *kernel);

/* Where each operand's item starts. */
static inline void routine_find_operands(const Kernel *kernel, int64_t item, void **operands) {
    for (int position = 0; position < kernel->input_count + kernel->output_count; position++) {
        const Operand *operand = &kernel->operands[position];
        int64_t first = operand->layout.offset + item * operand->layout.strides[0];
        operands[position] =
            (char *)operand->buffer->memory + first * (int64_t)dtype_size(operand->dtype);
    }
}

#endif
