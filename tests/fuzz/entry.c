/* libFuzzer's entry points. It leaves flags that start with two dashes to us. Targets write their
 * files into the current folder. */
#include "fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static const Target *chosen;

void report_finding(const char *text) {
    const NDError *error = nd_last_error();
    FILE *report = fopen("finding.txt", "w"); /* libFuzzer may have closed standard error */
    fprintf(report != NULL ? report : stderr, "%s; last error: %s\n", text,
            error != NULL ? error->message : "none");
    fflush(NULL);
    abort();
}

void write_whole_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    EXPECT(file != NULL && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static const char *flag_value(char **arguments, const char *flag) {
    for (; *arguments != NULL; arguments++) {
        if (strncmp(*arguments, flag, strlen(flag)) == 0) {
            return *arguments + strlen(flag);
        }
    }
    return "";
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count;
    chosen = targets;
    while (chosen->name != NULL && strcmp(chosen->name, flag_value(*arguments, "--target=")) != 0) {
        chosen++;
    }
    EXPECT(chosen->name != NULL);
    const char *folder = flag_value(*arguments, "--sow=");
    if (*folder != '\0' && chosen->sow != NULL) {
        chosen->sow(chosen->name, folder);
    }
    nd_set_error_handler(NULL, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    nd_clear_error();
    chosen->run(chosen->name, bytes, size);
    return 0;
}
