/* The values of flags, and leaving with a message. */
#include "system.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void demo_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

void exit_after_mistake(const char *program) {
    fprintf(stderr, "Try '%s --help'.\n", program);
    exit(2);
}

uint64_t flag_integer(const char *program, const char *flag, uint64_t least, uint64_t most) {
    errno = 0;
    unsigned long long number = strtoull(optarg, NULL, 10);
    bool is_digits = *optarg != '\0' && optarg[strspn(optarg, "0123456789")] == '\0';
    if (!is_digits || errno != 0 || number < least || number > most) {
        fprintf(stderr, "%s: %s needs a whole number from %llu to %llu, not '%s'\n", program, flag,
                (unsigned long long)least, (unsigned long long)most, optarg);
        exit_after_mistake(program);
    }
    return number;
}

double flag_number(const char *program, const char *flag, double least, double most) {
    char *end = NULL;
    double number = strtod(optarg, &end);
    if (end == optarg || *end != '\0' || !(number >= least && number <= most)) {
        fprintf(stderr, "%s: %s needs a number from %g to %g, not '%s'\n", program, flag, least,
                most, optarg);
        exit_after_mistake(program);
    }
    return number;
}

const char *flag_path(const char *program, const char *flag) {
    if (*optarg == '\0') {
        fprintf(stderr, "%s: %s needs a path\n", program, flag);
        exit_after_mistake(program);
    }
    return optarg;
}

NDContext flag_context(const char *program) {
    nd_set_error_handler(NULL, NULL);
    NDContext ctx = nd_parse_context(optarg);
    if (ctx.type == ND_DEVICE_INVALID) {
        fprintf(stderr, "%s: --ctx needs cpu:0 or gpu:N, not '%s'\n", program, optarg);
        exit_after_mistake(program);
    }
    return ctx;
}
