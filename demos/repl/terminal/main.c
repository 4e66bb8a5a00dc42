/* ndrepl: a shell for trying the library, in a subset of Python with MXNet's nd and autograd. */
#include "terminal/terminal.h"
#include <errno.h>
#include <getopt.h>
#include <unistd.h>

static const char usage[] =
    "Usage: ndrepl [--ctx DEVICE] [-i] [FILE | -c CODE | -]\n"
    "Runs a subset of Python with MXNet's nd and autograd, at a prompt or from a script.\n"
    "\n"
    "  FILE, -       run a script, or the standard input; the status is 1 after an error\n"
    "  -c CODE       run this code\n"
    "  -i            then open the prompt, with the script's variables\n"
    "  --ctx DEVICE  the default context: cpu:0, gpu:0, gpu:1...\n"
    "  --help, --version\n";

typedef struct CommandLine {
    const char *ctx;
    const char *code;
    const char *path;
    bool opens_prompt;
} CommandLine;

static _Noreturn void fail_usage(void) {
    fputs("Try 'ndrepl --help'.\n", stderr);
    exit(2);
}

static CommandLine read_arguments(int argc, char **argv) {
    static const struct option options[] = {{"ctx", required_argument, NULL, 'x'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    CommandLine command_line = {0};
    for (int letter = 0; (letter = getopt_long(argc, argv, "c:ih", options, NULL)) != -1;) {
        if (letter == 'h' || letter == 'v') {
            exit((letter == 'h' ? fputs(usage, stdout) : printf("ndrepl %s\n", nd_version())) < 0);
        } else if (letter == 'i') {
            command_line.opens_prompt = true;
        } else if (letter == 'c' || letter == 'x') {
            *(letter == 'c' ? &command_line.code : &command_line.ctx) = optarg;
        } else {
            fail_usage();
        }
    }
    if (argc - optind > (command_line.code == NULL)) {
        fputs("ndrepl: give one script, or -c CODE\n", stderr);
        fail_usage();
    }
    command_line.path = optind < argc ? argv[optind] : NULL;
    if (command_line.path == NULL && command_line.code == NULL) {
        command_line.opens_prompt = isatty(STDIN_FILENO);
        command_line.path = command_line.opens_prompt ? NULL : "-";
    }
    return command_line;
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
    const CommandLine *command_line = state;
    const Value *text =
        command_line->code != NULL ? new_text(command_line->code) : read_script(command_line->path);
    const char *name = command_line->code != NULL ? "<string>" : command_line->path;
    const Source *source =
        compile(strcmp(name, "-") == 0 ? "<stdin>" : name, text->bytes, text->length);
    execute_block(source->statements, &(Frame){.echoes = source->is_transcript});
}

static void choose_context(void *state) {
    const CommandLine *command_line = state;
    NDContext ctx =
        command_line->ctx != NULL ? nd_parse_context(command_line->ctx) : nd_default_context();
    check_library();
    nd_describe_context(ctx);
    check_library();
    nd_context_begin(ctx);
}

static void note_interrupt(int signal) {
    (void)signal;
    was_interrupted = 1;
}

int main(int argc, char **argv) {
    CommandLine command_line = read_arguments(argc, argv);
    errors_initialize();
    interpreter_initialize();
    Value *error = run_protected(choose_context, &command_line);
    if (error != NULL) {
        return exit_status_for(error);
    }
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    int status = 0;
    if (command_line.code != NULL || command_line.path != NULL) {
        error = run_protected(run_script, &command_line);
        status = error != NULL ? exit_status_for(error) : 0;
    }
    if (command_line.opens_prompt) {
        status = run_prompt();
    }
    if (fflush(stdout) != 0) {
        fprintf(stderr, "ndrepl: cannot write the output: %s\n", strerror(errno));
        return 1;
    }
    return status;
}
