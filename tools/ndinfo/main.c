/* ndinfo: lists the OpenCL devices, checks one against the CPU, or tunes its matrix products. */
#include "ndinfo.h"

#include "base/settings.h"
#include <getopt.h>
#include <stdlib.h>

enum {
    USUAL_SECONDS = 300,
    MOST_SECONDS = 1000000,
    USAGE_ERROR = 2,
};

static const char usage[] =
    "usage: ndinfo [--check [--quick] | --routes [--quick] | --tune [--seconds N] | --forget] "
    "[--ctx gpu:N]\n"
    "With no options, lists the OpenCL devices that libndarray can use.\n"
    "  --check      run each primitive on the device and on the CPU, and compare the results\n"
    "  --routes     time each way that the device has to multiply matrices\n"
    "  --quick      use small sizes only, for a slow device\n"
    "  --tune       search for the fastest matrix product, and store it for later runs\n"
    "  --seconds N  how long to search (default 300)\n"
    "  --forget     remove what --tune stored\n"
    "  --ctx gpu:N  the device (default gpu:0)\n"
    "  --version    print the library's version\n";

typedef struct Request {
    int action; /* the letter of its option, or 0 */
    NDContext ctx;
    bool has_ctx;
    bool is_quick;
    long seconds;
} Request;

static _Noreturn void refuse(const char *complaint, const char *given) {
    fprintf(stderr, "ndinfo: %s%s\n%s", complaint, given, usage);
    exit(USAGE_ERROR);
}

static void take_option(Request *request, int letter) {
    char *end = NULL;
    if (letter == 'x') {
        request->has_ctx = true;
        if (!context_from_text(optarg, &request->ctx) || request->ctx.type != ND_DEVICE_GPU) {
            refuse("--ctx takes an OpenCL device, such as gpu:0, not ", optarg);
        }
    } else if (letter == 's') {
        request->seconds = strtol(optarg, &end, 10);
        if (*end != '\0' || request->seconds < 1 || request->seconds > MOST_SECONDS) {
            refuse("--seconds takes a whole number from 1 to a million, not ", optarg);
        }
    } else if (letter == 'q') {
        request->is_quick = true;
    } else if (letter == '?') {
        fputs(usage, stderr);
        exit(USAGE_ERROR);
    } else if (request->action != 0 && letter != 'h') {
        refuse("choose one of --check, --routes, --tune and --forget", "");
    } else {
        request->action = letter;
    }
}

static Request read_request(int argc, char **argv) {
    static const struct option options[] = {
        {"check", no_argument, NULL, 'c'},         {"routes", no_argument, NULL, 'r'},
        {"quick", no_argument, NULL, 'q'},         {"tune", no_argument, NULL, 't'},
        {"seconds", required_argument, NULL, 's'}, {"forget", no_argument, NULL, 'f'},
        {"ctx", required_argument, NULL, 'x'},     {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    Request request = {.ctx = {ND_DEVICE_GPU, 0}};
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        take_option(&request, letter);
    }
    if (optind < argc) {
        refuse("unexpected argument ", argv[optind]);
    }
    if ((request.is_quick && request.action != 'c' && request.action != 'r') ||
        (request.seconds > 0 && request.action != 't')) {
        refuse("--quick goes with --check or --routes, and --seconds with --tune", "");
    }
    return request;
}

static int list_devices(const Request *request) {
    Driver *driver = find_driver(request->ctx);
    if (driver == NULL) {
        return 1;
    }
    print_version();
    if (request->has_ctx) {
        print_device(driver);
    } else {
        print_all_devices();
    }
    return 0;
}

int main(int argc, char **argv) {
    Request request = read_request(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    switch (request.action) {
    case 'c':
        return check_device(request.ctx, request.is_quick);
    case 'r':
        return time_routes(request.ctx, request.is_quick);
    case 't':
        return tune_device(request.ctx, request.seconds > 0 ? (int)request.seconds : USUAL_SECONDS);
    case 'f':
        return forget_tuning(request.ctx);
    case 'v':
        print_version();
        return 0;
    case 'h':
        fputs(usage, stdout);
        return 0;
    default:
        return list_devices(&request);
    }
}
