/* Every instruction of an element-wise program, in every dtype, against the CPU's loops, which the
 * conformance suite holds to plain references. A driver takes about as long to compile any program,
 * so each of these has as many instructions and outputs as a program may. */
#include "conformance/conformance.h"

#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/fusion/launch.h"

enum {
    ELEMENTS = 200,
    FOR_FLOATS = 1,
    FOR_INTEGERS = 2
};

typedef struct Description {
    const char *name;
    int kinds;
} Description;

#define OF_BOTH(name, ...) [OP_##name] = {#name, FOR_FLOATS | FOR_INTEGERS},
#define OF_FLOATS(name, ...) [OP_##name] = {#name, FOR_FLOATS},
#define OF_INTEGERS(name, ...) [OP_##name] = {#name, FOR_INTEGERS},
static const Description descriptions[OPCODE_LIMIT] = {
    INSTRUCTIONS(OF_BOTH, OF_FLOATS, OF_INTEGERS, OF_FLOATS)};

/* These take keys, counters or an order, not any numbers. Their operators' cases check them. */
static bool has_special_arguments(Opcode opcode) {
    const char *name = descriptions[opcode].name;
    return strstr(name, "RANDOM") != NULL || strstr(name, "SAMPLE") != NULL ||
           opcode == OP_POLYGAMMA;
}

/* A program whose first registers hold its three inputs. */
typedef struct Batch {
    NDDType dtype;
    Kernel kernel;
    const char *names[PROGRAM_MOST_OUTPUTS];
} Batch;

static Batch batch_begin(NDDType dtype) {
    Batch batch = {dtype, {KERNEL_PROGRAM, MOST_ARGUMENTS}};
    for (int input = 0; input < MOST_ARGUMENTS; input++) {
        program_load(&batch.kernel.program, input, dtype);
    }
    return batch;
}

static void batch_add(Batch *batch, const char *name, Register result) {
    batch->names[batch->kernel.output_count] = name;
    batch->kernel.program.results[batch->kernel.output_count++] = (uint8_t)result;
}

/* The first few are small whole numbers in every pairing, for ties, zeros and poles. */
static NDArray *sample_input(int input, NDDType dtype) {
    Random random = {(uint64_t)input};
    double values[ELEMENTS];
    for (int item = 0; item < ELEMENTS; item++) {
        double any = (2 * random_unit(&random) - 1) * (dtype_is_float(dtype) ? 3 : 120);
        int whole = (input == 0 ? item : item / 5) % 5 - 2;
        values[item] = rounded(dtype, item < 25 ? whole : any);
    }
    return nd_array(((NDValues){ELEMENTS, values}), ND_SHAPE(ELEMENTS), .dtype = dtype);
}

static void launch_program(Kernel kernel, NDArray *const *handles) {
    PUBLIC_CALL(NULL);
    Array *arrays[MOST_ARGUMENTS + PROGRAM_MOST_OUTPUTS] = {NULL};
    Write writes[PROGRAM_MOST_OUTPUTS];
    for (int item = 0; item < MOST_ARGUMENTS + kernel.output_count; item++) {
        arrays[item] = array_from_handle(handles[item]);
    }
    for (int output = 0; output < kernel.output_count; output++) {
        writes[output] = write_to(arrays[MOST_ARGUMENTS + output], WRITE_VALUES);
    }
    REQUIRE(launch_request(&(Request){&kernel, arrays, writes}), "the program was refused");
    for (int item = 0; item < MOST_ARGUMENTS + kernel.output_count; item++) {
        array_release(arrays[item]);
    }
}

/* Fills `operands` with the inputs and then the results. */
static void run_batch(const Batch *batch, NDContext ctx, NDArray **operands) {
    ND_CONTEXT(ctx);
    const Program *program = &batch->kernel.program;
    for (int input = 0; input < MOST_ARGUMENTS; input++) {
        operands[input] = sample_input(input, batch->dtype);
    }
    for (int output = 0; output < batch->kernel.output_count; output++) {
        NDDType dtype = program->instructions[program->results[output]].dtype;
        operands[MOST_ARGUMENTS + output] = nd_empty(ND_SHAPE(ELEMENTS), .dtype = dtype);
    }
    launch_program(batch->kernel, operands);
}

static void check_batch(const Batch *batch) {
    ND_SCOPE;
    NDArray *actual[MOST_ARGUMENTS + PROGRAM_MOST_OUTPUTS];
    NDArray *expected[MOST_ARGUMENTS + PROGRAM_MOST_OUTPUTS];
    run_batch(batch, nd_default_context(), actual);
    run_batch(batch, nd_cpu(0), expected);
    for (int output = 0; output < batch->kernel.output_count; output++) {
        NDArray *result = actual[MOST_ARGUMENTS + output];
        double *values = read_doubles(expected[MOST_ARGUMENTS + output]);
        check_values(ND_NAME("%s of %s", batch->names[output], nd_dtype_name(batch->dtype)), 0,
                     result, (NDValues){ELEMENTS, values}, tolerance_of(nd_dtype(result)));
        free(values);
    }
}

static void check_conversions(NDDType from) {
    Batch batch = batch_begin(from);
    for (NDDType to = ND_FLOAT32; to <= ND_BOOL; to++) {
        if (to != from && device_has(to)) {
            batch_add(&batch, nd_dtype_name(to), program_convert(&batch.kernel.program, 0, to));
        }
    }
    check_batch(&batch);
}

/* A narrow dtype has the formulas of float32 or int32, and differs only in how it loads, rounds and
 * stores. Unless the run is full, one program's worth of instructions is enough to show that. */
static bool is_wanted(Opcode opcode, NDDType dtype) {
    int kind = dtype_is_float(dtype) ? FOR_FLOATS : FOR_INTEGERS;
    bool is_sampled = is_full() || nd_dtype_size(dtype) >= sizeof(float) ||
                      (opcode >= OP_ADD && opcode < OP_ADD + PROGRAM_MOST_OUTPUTS);
    return (descriptions[opcode].kinds & kind) != 0 && is_sampled && !has_special_arguments(opcode);
}

static void check_instructions(NDDType dtype) {
    Batch batch = batch_begin(dtype);
    for (Opcode opcode = 0; opcode < OPCODE_LIMIT; opcode++) {
        if (!is_wanted(opcode, dtype)) {
            continue;
        }
        if (batch.kernel.output_count == PROGRAM_MOST_OUTPUTS) {
            check_batch(&batch);
            batch = batch_begin(dtype);
        }
        batch_add(&batch, descriptions[opcode].name, APPLY(&batch.kernel.program, opcode, 0, 1, 2));
    }
    check_batch(&batch);
}

/* The first repeat takes the floats, and the second the integers. */
REPEATED_TEST(each_instruction_and_conversion_agrees_with_the_cpu, ON_OPENCL, 2) {
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        if (device_has(dtype) && dtype_is_float(dtype) == (test_repeat() == 0)) {
            check_instructions(dtype);
            check_conversions(dtype);
        }
    }
}
