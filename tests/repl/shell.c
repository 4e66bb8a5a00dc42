#include "repl/shell.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void become_shell(const char *const *arguments) {
    char path[PATH_MAX] = {0};
    char *list[16] = {path};
    if (readlink("/proc/self/exe", path, sizeof path - 16) > 0) {
        snprintf(strrchr(path, '/'), 16, "/../ndrepl");
    }
    for (int item = 0; arguments[item] != NULL; item++) {
        list[item + 1] = (char *)arguments[item];
    }
    execv(path, list);
    _exit(127);
}

Outcome run_shell(const char *const *arguments, const char *input, size_t length) {
    FILE *streams[] = {tmpfile(), tmpfile()};
    REQUIRE(streams[0] != NULL && streams[1] != NULL, "no temporary file");
    REQUIRE(fwrite(input, 1, length, streams[0]) == length, "the input was not written");
    rewind(streams[0]);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(streams[0]), STDIN_FILENO);
        dup2(fileno(streams[1]), STDOUT_FILENO);
        dup2(fileno(streams[1]), STDERR_FILENO);
        become_shell(arguments);
    }
    int status = 0;
    struct rusage usage;
    wait4(child, &status, 0, &usage);
    Outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                       usage.ru_maxrss, ""};
    rewind(streams[1]);
    outcome.output[fread(outcome.output, 1, sizeof outcome.output - 1, streams[1])] = '\0';
    fclose(streams[0]);
    fclose(streams[1]);
    return outcome;
}

Outcome run_code(const char *code) {
    return run_shell(ARGUMENTS("-"), code, strlen(code));
}

void check_outcome(const char *file, int line, Outcome outcome, int status, const char *words) {
    if (outcome.status != status || strstr(outcome.output, words) == NULL) {
        fail_test(file, line, "expected status %d and '%s', but got %d and:\n%.1500s", status,
                  words, outcome.status, outcome.output);
    }
}
