/* Each thread's switches: recording, training, and the search for anomalies. */
#include "base/settings.h"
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

/* Kept as a difference, so that a new thread starts from the setting. */
static _Thread_local bool anomalies_differ_from_setting;

bool nd_is_detecting_anomalies(void) {
    return settings()->anomalies != anomalies_differ_from_setting;
}

bool nd_anomalies_begin(bool detect) {
    bool previous = nd_is_detecting_anomalies();
    nd_anomalies_end(detect);
    return previous;
}

void nd_anomalies_end(bool previous) {
    anomalies_differ_from_setting = previous != settings()->anomalies;
}
