/* The demos' command line. */
#include "demo.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char default_data[] = "/usr/share/datasets/fashion-mnist";

static void print_help(const char *program, const char *summary, int default_epochs) {
    printf("usage: %s [OPTION]...\n%s\n\n"
           "  --ctx CONTEXT  cpu:0, or gpu:N for an OpenCL device (default: NDARRAY_CONTEXT, or "
           "cpu:0)\n"
           "  --epochs N     passes over the training data (default: %d)\n"
           "  --seed N       seeds the weights and the order of the data (default: 1)\n"
           "  --data DIR     the four IDX files, gzipped or plain (default: %s)\n"
           "  --help         show this text\n",
           program, summary, default_epochs, default_data);
}

static _Noreturn void exit_after_mistake(const char *program) {
    fprintf(stderr, "Try '%s --help'.\n", program);
    exit(2);
}

static uint64_t read_number(const char *program, const char *flag, uint64_t least, uint64_t most) {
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

static NDContext read_context(const char *program) {
    nd_set_error_handler(NULL, NULL);
    NDContext ctx = nd_parse_context(optarg);
    if (ctx.type == ND_DEVICE_INVALID) {
        fprintf(stderr, "%s: --ctx needs cpu:0 or gpu:N, not '%s'\n", program, optarg);
        exit_after_mistake(program);
    }
    return ctx;
}

static Flags read_flags(int argc, char **argv, const char *summary, int default_epochs) {
    static const struct option known[] = {
        {"ctx", required_argument, NULL, 'c'},  {"epochs", required_argument, NULL, 'e'},
        {"seed", required_argument, NULL, 's'}, {"data", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},       {NULL, 0, NULL, 0},
    };
    Flags flags = {nd_default_context(), default_epochs, 1, default_data};
    for (int flag = 0; (flag = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (flag) {
        case 'c':
            flags.ctx = read_context(argv[0]);
            break;
        case 'e':
            flags.epochs = (int)read_number(argv[0], "--epochs", 1, 1000000);
            break;
        case 's':
            flags.seed = read_number(argv[0], "--seed", 0, UINT64_MAX);
            break;
        case 'd':
            flags.data = optarg;
            break;
        case 'h':
            print_help(argv[0], summary, default_epochs);
            exit(0);
        default:
            exit_after_mistake(argv[0]);
        }
    }
    if (optind < argc) {
        fprintf(stderr, "%s: unexpected argument '%s'\n", argv[0], argv[optind]);
        exit_after_mistake(argv[0]);
    }
    return flags;
}

Flags demo_start(int argc, char **argv, const char *summary, int default_epochs) {
    Flags flags = read_flags(argc, argv, summary, default_epochs);
    nd_set_error_handler(nd_exit_on_error, NULL);
    nd_random_seed(flags.seed);
    printf("training on %s\n", nd_describe_context(flags.ctx));
    fflush(stdout);
    return flags;
}
