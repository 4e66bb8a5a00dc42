/* Each thread's recording and training switches. */
#include <ndarray/autograd.h>

static _Thread_local NDMode mode;

bool nd_is_recording(void) {
    return mode.recording;
}

bool nd_is_training(void) {
    return mode.training;
}

NDMode nd_mode_begin(bool recording, bool training) {
    NDMode previous = mode;
    mode = (NDMode){recording, training};
    return previous;
}

void nd_mode_end(NDMode previous) {
    mode = previous;
}
