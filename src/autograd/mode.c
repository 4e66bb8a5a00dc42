/* Each thread's switches: recording, training, and the search for anomalies. */
#include "base/call.h"
#include <ndarray/autograd.h>

bool nd_is_recording(void) {
    return this_caller.mode.recording;
}

bool nd_is_training(void) {
    return this_caller.mode.training;
}

NDMode nd_mode_begin(bool recording, bool training) {
    NDMode previous = this_caller.mode;
    this_caller.mode = (NDMode){recording, training};
    return previous;
}

void nd_mode_end(NDMode previous) {
    this_caller.mode = previous;
}

bool nd_is_detecting_anomalies(void) {
    return settings()->anomalies != this_caller.anomalies_differ_from_setting;
}

bool nd_anomalies_begin(bool detect) {
    bool previous = nd_is_detecting_anomalies();
    nd_anomalies_end(detect);
    return previous;
}

void nd_anomalies_end(bool previous) {
    this_caller.anomalies_differ_from_setting = previous != settings()->anomalies;
}
