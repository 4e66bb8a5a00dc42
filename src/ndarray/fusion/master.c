/* Keeping a master copy with a storage, and loading and storing it in an update. */
#include "ndarray/fusion/master.h"

#include "ndarray/capture.h"
#include "ndarray/fusion/screen.h"

/* Zeros serve as a new master, since they stand for no element but a zero. A write may have been
 * to another part of the storage, so only an array that is all of it resets the master. */
Array *master_of(const Array *array) {
    Storage *storage = array->storage;
    capture_spoil(); /* a replay would not know when to reset it */
    if (storage->master == NULL ||
        (storage->master_version != storage->version && array_size(array) >= storage->count)) {
        array_release(storage->master);
        storage->master = array_constant(&ND_SHAPE(storage->count), ND_FLOAT32, storage->device, 0);
        master_note_write(array);
    }
    return storage->master != NULL ? array_view(storage->master, &array->layout) : NULL;
}

void master_note_write(const Array *array) {
    array->storage->master_version = array->storage->version;
}

Register master_load(Fusion *fusion, Array *array, Array *master) {
    Program *program = fusion_program(fusion);
    NDDType wide = dtype_widened(array_dtype(array));
    Register stored = program_convert(program, fusion_load(fusion, array), wide);
    if (master == NULL) {
        return stored;
    }
    Register exact = fusion_load(fusion, master);
    Register rounded = program_convert(program, exact, array_dtype(array));
    Register agrees = APPLY(program, OP_EQUAL, program_convert(program, rounded, wide), stored);
    return APPLY(program, OP_WHERE, agrees, exact, stored);
}

void master_store(Fusion *fusion, Array *array, Array *master, Register former, Register value) {
    if (master == NULL) {
        fusion_store(fusion, write_to(array, WRITE_MAYBE), value);
        return;
    }
    Program *program = fusion_program(fusion);
    Register largest = program_number(program, largest_float(array_dtype(array)), ND_FLOAT32);
    Register raised = APPLY(program, OP_MAXIMUM, value, APPLY(program, OP_NEGATIVE, largest));
    Register bounded = APPLY(program, OP_MINIMUM, raised, largest);
    Register kept = APPLY(program, OP_WHERE, APPLY(program, OP_IS_FINITE, former), bounded, value);
    fusion_store(fusion, write_to(array, WRITE_MAYBE), kept);
    fusion_store(fusion, write_to(master, WRITE_MAYBE), kept);
}
