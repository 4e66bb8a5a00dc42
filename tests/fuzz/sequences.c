/* Any bytes as a sequence of public calls. Whatever they do, nothing is left afterwards. */
#include "fuzz/fuzz.h"

#include "calls/stage.h"
#include "ndarray/handle.h"

void run_calls(const char *name, const uint8_t *bytes, size_t size) {
    (void)name;
    Stage stage = {bytes, size, .folder = "."};
    stage_begin(&stage);
    while (stage.size > 0) {
        stage_call_any(&stage);
    }
    stage_use_results(&stage);
    stage_end(&stage);
    EXPECT(handle_live_count() == 0);
    EXPECT(nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) == 0);
}

/* A call of each function that succeeds. */
void sow_calls(const char *name, const char *folder) {
    nd_set_error_handler(NULL, NULL);
    for (int number = 0; number < public_function_count; number++) {
        const PublicFunction *function = &public_functions[number];
        if (needs_opencl(function)) {
            continue;
        }
        Stage stage = {.seed = find_good_seed(function, 1, "."), .folder = "."};
        stage.transcript[stage.transcript_size++] = (uint8_t)(number >> 8);
        stage.transcript[stage.transcript_size++] = (uint8_t)number;
        stage_begin(&stage);
        stage_call(&stage, function);
        stage_end(&stage);
        write_whole_file(ND_NAME("%s/%s%d", folder, name, number), stage.transcript,
                         stage.transcript_size % LONGEST_TRANSCRIPT);
    }
}
