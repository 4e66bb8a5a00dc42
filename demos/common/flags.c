/* The demos' command line. */
#include "demo.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char default_data[] = "/usr/share/datasets/fashion-mnist";
static const char default_text[] = "/usr/share/games/fortunes/computers";

static int count_operands(const Usage *usage) {
    return (usage->operands[0] != NULL) + (usage->operands[1] != NULL);
}

static void print_training_flags(const Usage *usage) {
    printf("  --ctx CONTEXT      %s\n"
           "  --epochs N         passes over the training data (default: %d)\n"
           "  --seed N           seeds the weights and the order of the data (default: 1)\n",
           usage->opencl
               ? "gpu:N, an OpenCL device (default: gpu:0)"
               : "cpu:0, or gpu:N for an OpenCL device (default: NDARRAY_CONTEXT, or cpu:0)",
           usage->epochs);
    if (!usage->no_checkpoint) {
        printf("  --checkpoint FILE  resume from it if it exists, and save it %s\n",
               usage->log ? "as training goes on" : "after each epoch, and on Ctrl-C");
    }
    if (usage->batch > 0) {
        printf("  --batch N          rows of a step%s (default: %d)\n"
               "  --steps N          stop after so many%s\n",
               usage->parallel ? ", on all devices and ranks together" : "", usage->batch,
               usage->parallel ? ", and print the loss of each" : "");
    }
    if (usage->side > 0) {
        printf("  --side N           of the square that the network sees (default: %d)\n",
               usage->side);
    }
    if (usage->log) {
        printf("  --log DIR          write a log there, for `tensorboard --logdir DIR`\n");
    }
}

static void print_help(const char *program, const Usage *usage) {
    printf("usage: %s", program);
    for (int item = 0; item < count_operands(usage); item++) {
        printf(" %s", usage->operands[item]);
    }
    printf(" [OPTION]...\n%s\n\n", usage->summary);
    print_training_flags(usage);
    if (usage->data) {
        printf("  --data DIR         the four IDX files, gzipped or plain (default: %s)\n",
               default_data);
    }
    if (usage->text) {
        printf("  --text FILE        the text to learn (default: %s)\n", default_text);
    }
    if (usage->autocast) {
        printf("  --autocast DTYPE   run the products in bfloat16 or float16\n");
    }
    if (usage->export) {
        printf(
            "  --export FILE      write the trained network as ONNX, and a sample as FILE.npz\n");
    }
    if (usage->plots) {
        printf("  --plots DIR        where the pictures and other results go (default: .)\n");
    }
    printf("  --help             show this text\n");
}

static void check_applies(const char *program, const char *flag, bool is_taken) {
    if (!is_taken) {
        fprintf(stderr, "%s: %s does not apply here\n", program, flag);
        exit_after_mistake(program);
    }
}

static const char *read_path(const char *program, const char *flag, bool is_taken) {
    check_applies(program, flag, is_taken);
    return flag_path(program, flag);
}

static int64_t read_count(const char *program, const char *flag, bool is_taken) {
    check_applies(program, flag, is_taken);
    return (int64_t)flag_integer(program, flag, 1, INT32_MAX);
}

static NDDType read_half_dtype(const char *program, bool is_taken) {
    check_applies(program, "--autocast", is_taken);
    if (strcmp(optarg, "bfloat16") != 0 && strcmp(optarg, "float16") != 0) {
        fprintf(stderr, "%s: --autocast needs bfloat16 or float16, not '%s'\n", program, optarg);
        exit_after_mistake(program);
    }
    return *optarg == 'b' ? ND_BFLOAT16 : ND_FLOAT16;
}

static void read_contexts(const char *program, Flags *flags, bool takes_list) {
    flags->context_count = 0;
    for (char *rest = optarg; rest != NULL;) {
        check_applies(program, "so long a list of contexts",
                      flags->context_count < (takes_list ? MOST_CONTEXTS : 1));
        optarg = strsep(&rest, ",");
        flags->contexts[flags->context_count++] = flag_context(program);
    }
    flags->ctx = flags->contexts[0];
}

static void read_path_flag(const char *program, int flag, Flags *flags, const Usage *usage) {
    switch (flag) {
    case 'd':
        flags->data = read_path(program, "--data", usage->data);
        break;
    case 't':
        flags->text = read_path(program, "--text", usage->text);
        break;
    case 'p':
        flags->plots = read_path(program, "--plots", usage->plots);
        break;
    case 'k':
        flags->checkpoint = read_path(program, "--checkpoint", !usage->no_checkpoint);
        break;
    case 'l':
        flags->log = read_path(program, "--log", usage->log);
        break;
    case 'x':
        flags->export = read_path(program, "--export", usage->export);
        break;
    default:
        exit_after_mistake(program);
    }
}

static void read_flag(const char *program, int flag, Flags *flags, const Usage *usage) {
    switch (flag) {
    case 'c':
        read_contexts(program, flags, usage->parallel);
        break;
    case 'e':
        flags->epochs = (int)flag_integer(program, "--epochs", 1, 1000000);
        break;
    case 's':
        flags->seed = flag_integer(program, "--seed", 0, UINT64_MAX);
        break;
    case 'w':
        flags->side = read_count(program, "--side", usage->side > 0);
        break;
    case 'b':
        flags->batch = read_count(program, "--batch", usage->batch > 0);
        break;
    case 'n':
        flags->steps = read_count(program, "--steps", usage->batch > 0);
        break;
    case 'a':
        flags->autocast = read_half_dtype(program, usage->autocast);
        break;
    case 'h':
        print_help(program, usage);
        exit(0);
    default:
        read_path_flag(program, flag, flags, usage);
    }
}

static Flags read_flags(int argc, char **argv, const Usage *usage) {
    static const struct option known[] = {
        {"ctx", required_argument, NULL, 'c'},
        {"epochs", required_argument, NULL, 'e'},
        {"seed", required_argument, NULL, 's'},
        {"data", required_argument, NULL, 'd'},
        {"text", required_argument, NULL, 't'},
        {"plots", required_argument, NULL, 'p'},
        {"checkpoint", required_argument, NULL, 'k'},
        {"batch", required_argument, NULL, 'b'},
        {"steps", required_argument, NULL, 'n'},
        {"autocast", required_argument, NULL, 'a'},
        {"export", required_argument, NULL, 'x'},
        {"side", required_argument, NULL, 'w'},
        {"log", required_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    NDContext ctx = usage->opencl ? nd_gpu(0) : nd_default_context();
    Flags flags = {.ctx = ctx,
                   .epochs = usage->epochs,
                   .seed = 1,
                   .data = default_data,
                   .text = default_text,
                   .plots = ".",
                   .contexts = {ctx},
                   .context_count = 1,
                   .batch = usage->batch,
                   .side = usage->side,
                   .world = ND_ALONE};
    for (int flag = 0; (flag = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        read_flag(argv[0], flag, &flags, usage);
    }
    int given = argc - optind;
    if (given > count_operands(usage)) {
        fprintf(stderr, "%s: unexpected argument '%s'\n", argv[0], argv[argc - 1]);
        exit_after_mistake(argv[0]);
    }
    if (given < count_operands(usage)) {
        fprintf(stderr, "%s: %s is missing\n", argv[0], usage->operands[given]);
        exit_after_mistake(argv[0]);
    }
    flags.operands = argv + optind;
    return flags;
}

Flags demo_start(int argc, char **argv, Usage usage) {
    Flags flags = read_flags(argc, argv, &usage);
    if (usage.plots && access(flags.plots, W_OK | X_OK) != 0) {
        demo_fail("Cannot write plots in %s: %s. Give --plots DIR.", flags.plots, strerror(errno));
    }
    nd_set_error_handler(nd_exit_on_error, NULL);
    nd_random_seed(flags.seed);
    for (size_t item = 0; item < flags.context_count; item++) {
        printf("training on %s\n", nd_describe_context(flags.contexts[item]));
    }
    fflush(stdout);
    return flags;
}
