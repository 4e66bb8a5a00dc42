/* ndrepl: a shell for the library, in the part of Python that MXNet's tutorials use. */
#include "values/arrays.h"
#include <errno.h>
#include <getopt.h>
#include <unistd.h>

static const char usage[] =
    "Usage: ndrepl [--ctx DEVICE] [-i] [FILE | -c CODE | -]\n"
    "Runs the part of Python that MXNet's tutorials use: at a prompt, or from a script.\n"
    "\n"
    "  FILE, -       run a script, or the standard input; the status is 1 after an error\n"
    "  -c CODE       run this code\n"
    "  -i            then open the prompt, with the script's variables\n"
    "  --ctx DEVICE  the default context: cpu:0, gpu:0, gpu:1...\n"
    "  --help, --version\n";

typedef struct Request {
    const char *ctx;
    const char *code;
    const char *path;
    bool opens_prompt;
} Request;

static _Noreturn void fail_usage(void) {
    fputs("Try 'ndrepl --help'.\n", stderr);
    exit(2);
}

static Request read_arguments(int argc, char **argv) {
    static const struct option options[] = {{"ctx", required_argument, NULL, 'x'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    Request request = {0};
    for (int letter = 0; (letter = getopt_long(argc, argv, "c:ih", options, NULL)) != -1;) {
        if (letter == 'h' || letter == 'v') {
            exit((letter == 'h' ? fputs(usage, stdout) : printf("ndrepl %s\n", nd_version())) < 0);
        } else if (letter == 'i') {
            request.opens_prompt = true;
        } else if (letter == 'c' || letter == 'x') {
            *(letter == 'c' ? &request.code : &request.ctx) = optarg;
        } else {
            fail_usage();
        }
    }
    if (argc - optind > (request.code == NULL)) {
        fputs("ndrepl: give one script, or -c CODE\n", stderr);
        fail_usage();
    }
    request.path = optind < argc ? argv[optind] : NULL;
    if (request.path == NULL && request.code == NULL) {
        request.opens_prompt = isatty(STDIN_FILENO);
        request.path = request.opens_prompt ? NULL : "-";
    }
    return request;
}

/* A null byte is an error anyway, so reading stops at one: the rest may be endless. */
static Value *read_script(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    Value *text = new_text("");
    char block[1 << 16];
    for (size_t count = 0; file != NULL && (count = fread(block, 1, sizeof block, file)) > 0;) {
        add_bytes(text, block, count);
        if (memchr(block, '\0', count) != NULL) {
            break;
        }
    }
    int cause = errno;
    bool has_failed = file == NULL || ferror(file);
    if (file != NULL && file != stdin) {
        fclose(file);
    }
    if (has_failed) {
        check_interrupt();
        raise_error(ERROR_RUNTIME, "cannot read %s: %s", path, strerror(cause));
    }
    return text;
}

static void run_script(void *state) {
    const Request *request = state;
    const Value *text =
        request->code != NULL ? new_text(request->code) : read_script(request->path);
    const char *name = request->code != NULL ? "<string>" : request->path;
    Frame frame = {0};
    Value *source = new_source(strcmp(name, "-") == 0 ? "<stdin>" : name, text->bytes, text->length,
                               &frame.echoes);
    execute_block(parse_program(source).statements, &frame);
}

static void choose_context(void *state) {
    const Request *request = state;
    NDContext ctx = request->ctx != NULL ? nd_parse_context(request->ctx) : nd_default_context();
    check_library();
    nd_describe_context(ctx);
    check_library();
    nd_context_begin(ctx);
}

int finish_with(Value *error) {
    if (error_is(error, ERROR_EXIT)) {
        const Value *status = error->items[0];
        if (status->kind == KIND_STRING && status->length > 0) {
            fprintf(stderr, "%s\n", status->bytes);
        }
        return is_integer(status) ? (int)status->integer : status->length > 0;
    }
    report_error(error);
    return error_is(error, ERROR_INTERRUPT) ? 128 + SIGINT : 1;
}

static void note_interrupt(int signal) {
    (void)signal;
    was_interrupted = 1;
}

int main(int argc, char **argv) {
    Request request = read_arguments(argc, argv);
    errors_begin();
    interpreter_begin();
    Value *error = attempt(choose_context, &request);
    if (error != NULL) {
        return finish_with(error);
    }
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    int status = 0;
    if (request.code != NULL || request.path != NULL) {
        error = attempt(run_script, &request);
        status = error != NULL ? finish_with(error) : 0;
    }
    if (request.opens_prompt) {
        status = run_prompt();
    }
    if (fflush(stdout) != 0) {
        fprintf(stderr, "ndrepl: cannot write the output: %s\n", strerror(errno));
        return 1;
    }
    return status;
}
