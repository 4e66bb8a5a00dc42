/* Each launch here is on the rows of stacks, which takes away one level. */
#include "ndarray/fusion/mapped.h"

#include "ndarray/fusion/recipe.h"

typedef struct Mapping {
    const Request *request;
    Level level;
    Array *rows[MOST_MAPPED_OPERANDS]; /* that each output's examples are written to */
    int row_count;
} Mapping;

static bool reserve_rows(Mapping *mapping) {
    const Request *request = mapping->request;
    while (mapping->row_count < request->kernel->output_count) {
        Write *write = &request->outputs[mapping->row_count];
        Array *rows = NULL;
        if (write_covers_storage(write)) {
            rows = write_reserve_old_value(write) ? stack_new_rows(write->storage, mapping->level)
                                                  : NULL;
        } else if (write_reserve(write)) {
            rows = array_retain(stack_promote(write->storage, mapping->level));
        }
        mapping->rows[mapping->row_count++] = rows;
        if (rows == NULL) {
            return false;
        }
    }
    return true;
}

static bool is_drawn(const Mapping *mapping) {
    const Levels *levels = mapping->request->drawn_levels;
    return levels != NULL && levels->newest.serial == mapping->level.serial;
}

static bool launch_on(const Mapping *mapping, Kernel *kernel, Array *const *operands) {
    const Request *request = mapping->request;
    Write writes[MOST_MAPPED_OPERANDS];
    for (int item = 0; item < kernel->output_count; item++) {
        bool is_partial = request->outputs[item].kind == WRITE_MAYBE;
        writes[item] =
            write_to(operands[kernel->input_count + item], is_partial ? WRITE_MAYBE : WRITE_VALUES);
    }
    const Levels *drawn = is_drawn(mapping) ? request->drawn_levels->rest : request->drawn_levels;
    return launch_request(
        &(Request){kernel, operands, writes, request->device, request->guard, NULL, drawn});
}

static void release_all(Array *const *arrays, int count) {
    for (int item = 0; item < count; item++) {
        array_release(arrays[item]);
    }
}

/* The shape that a program's inputs broadcast to, or NULL. */
static const NDShape *shape_of_program(const Request *request) {
    const Kernel *kernel = request->kernel;
    if (kernel->kind == KERNEL_REDUCE && kernel->program.length > 0) {
        return &kernel->reduce.shape;
    }
    return kernel->kind == KERNEL_PROGRAM ? &request->outputs->layout.shape : NULL;
}

static Array *lift_operand(const Mapping *mapping, int item) {
    const Request *request = mapping->request;
    int output = item - request->kernel->input_count;
    if (output >= 0) {
        return rows_view_all(mapping->rows[output], &request->outputs[output].layout);
    }
    const NDShape *shape = shape_of_program(request);
    OWNED Array *input = shape != NULL ? array_read_broadcast(request->inputs[item], shape)
                                       : array_retain(request->inputs[item]);
    return input != NULL ? stack_read_all(input, mapping->level) : NULL;
}

static bool has_axis_to_spare(const Request *request) {
    const NDShape *shape = shape_of_program(request);
    bool has_axis = request->outputs->layout.shape.ndim < ND_MAX_AXES &&
                    (shape == NULL || shape->ndim < ND_MAX_AXES);
    for (int item = 0; item < request->kernel->input_count; item++) {
        has_axis = has_axis && array_shape(request->inputs[item])->ndim < ND_MAX_AXES;
    }
    return has_axis;
}

/* False with no fault if the kernel has no rule. */
static bool launch_at_once(const Mapping *mapping) {
    Lifted lifted = {*mapping->request->kernel, mapping->level.size, is_drawn(mapping)};
    int count = lifted.kernel.input_count + lifted.kernel.output_count;
    bool is_lifted = lifted.draws || has_axis_to_spare(mapping->request);
    for (int item = 0; item < count && is_lifted; item++) {
        lifted.operands[item] = lift_operand(mapping, item);
        is_lifted = lifted.operands[item] != NULL;
    }
    bool is_queued = is_lifted && lifted_apply_rule(&lifted) &&
                     launch_on(mapping, &lifted.kernel, lifted.operands);
    release_all(lifted.operands, count);
    return is_queued;
}

/* An array that starts its buffer. A user's kernel needs that of its inputs too, and may read its
 * outputs. */
static Array *stand_in_for(const Kernel *kernel, int item, Array *operand) {
    if (kernel->kind == KERNEL_USER) {
        return array_copy(operand, array_dtype(operand));
    }
    return item < kernel->input_count
               ? array_retain(operand)
               : array_create(array_shape(operand), array_dtype(operand), array_device(operand));
}

static bool launch_on_copies(const Mapping *mapping, Kernel *kernel, Array *const *operands) {
    int count = kernel->input_count + kernel->output_count;
    Array *copies[MOST_MAPPED_OPERANDS] = {NULL};
    bool is_queued = true;
    for (int item = 0; item < count && is_queued; item++) {
        copies[item] = stand_in_for(kernel, item, operands[item]);
        is_queued = copies[item] != NULL;
    }
    is_queued = is_queued && launch_on(mapping, kernel, copies);
    for (int item = kernel->input_count; item < count && is_queued; item++) {
        is_queued = array_compute_into(
            operands[item], &(Formula){OP_COPY, array_dtype(copies[item]), {copies[item]}});
    }
    release_all(copies, count);
    return is_queued;
}

static bool launch_example(const Mapping *mapping, int64_t example) {
    const Request *request = mapping->request;
    Kernel *kernel = request->kernel;
    int count = kernel->input_count + kernel->output_count;
    Array *operands[MOST_MAPPED_OPERANDS] = {NULL};
    bool is_queued = true;
    for (int item = 0; item < count && is_queued; item++) {
        int output = item - kernel->input_count;
        operands[item] = output < 0 ? stack_read_one(request->inputs[item], mapping->level, example)
                                    : rows_view_one(mapping->rows[output],
                                                    &request->outputs[output].layout, example);
        is_queued = operands[item] != NULL;
    }
    is_queued = is_queued && (kernel_needs_whole_outputs(kernel) ? launch_on_copies : launch_on)(
                                 mapping, kernel, operands);
    release_all(operands, count);
    return is_queued;
}

static bool launch_all(const Mapping *mapping) {
    if (mapping->level.size == 0 || launch_at_once(mapping)) {
        return true;
    }
    bool is_queued = call_status() == ND_OK;
    for (int64_t example = 0; example < mapping->level.size && is_queued; example++) {
        is_queued = launch_example(mapping, example);
    }
    return is_queued;
}

bool launch_mapped(const Request *request, Level level) {
    Mapping mapping = {request, level};
    bool is_queued = reserve_rows(&mapping) && launch_all(&mapping);
    for (int item = 0; item < mapping.row_count; item++) {
        Write *write = &request->outputs[item];
        if (!is_queued) {
            write_end(write, false);
        } else if (write_covers_storage(write)) {
            write_by_stacking(write, mapping.rows[item], level);
        } else {
            storage_note_write(write->storage);
        }
    }
    release_all(mapping.rows, mapping.row_count);
    return is_queued;
}
