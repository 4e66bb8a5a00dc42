/* Reading the gpt2 demo's flags. */
#include "gpt2_flags.h"

#include "../common/system.h"
#include <getopt.h>
#include <stdlib.h>

static const char help[] =
    "Continues a text with GPT-2, or fine-tunes it. FOLDER holds distilbert/distilgpt2 or\n"
    "openai-community/gpt2 from Hugging Face.\n\n"
    "  --ctx CONTEXT      cpu:0, or gpu:N for an OpenCL device (default: NDARRAY_CONTEXT, or "
    "cpu:0)\n"
    "  --prompt TEXT      what to continue (default: nothing)\n"
    "  --tokens N         the most to add (default: 60)\n"
    "  --temperature X    0 always takes the likeliest token (default: 0.8)\n"
    "  --top-k N          draws among this many of the likeliest (default: 40)\n"
    "  --seed N           seeds the draws, the dropout and the order of the text (default: 1)\n"
    "  --dump FILE        saves the tokens, logits and losses, such as to an .npz file\n"
    "  --help             shows this text\n\n"
    "  --finetune FILE    first trains on this UTF-8 text; Ctrl-C saves and stops\n"
    "  --save FOLDER      where the trained model goes (default: finetuned)\n"
    "  --steps N          (default: 100)\n"
    "  --batch N          windows of the text in a step (default: 2)\n"
    "  --length N         tokens in a window (default: 128)\n"
    "  --learning-rate X  AdamW's (default: 5e-5)\n"
    "  --dropout X        (default: the model's own)\n";

static const struct option known[] = {
    {"ctx", required_argument, NULL, 'c'},      {"prompt", required_argument, NULL, 'p'},
    {"tokens", required_argument, NULL, 'n'},   {"temperature", required_argument, NULL, 't'},
    {"top-k", required_argument, NULL, 'k'},    {"seed", required_argument, NULL, 's'},
    {"dump", required_argument, NULL, 'd'},     {"help", no_argument, NULL, 'h'},
    {"finetune", required_argument, NULL, 'f'}, {"save", required_argument, NULL, 'O'},
    {"steps", required_argument, NULL, 'S'},    {"batch", required_argument, NULL, 'B'},
    {"length", required_argument, NULL, 'L'},   {"learning-rate", required_argument, NULL, 'R'},
    {"dropout", required_argument, NULL, 'D'},  {NULL, 0, NULL, 0},
};

/* Returns whether it is one of those that go with --finetune. */
static bool read_training_flag(Gpt2Flags *flags, int flag, const char *program) {
    switch (flag) {
    case 'O':
        flags->save = flag_path(program, "--save");
        return true;
    case 'S':
        flags->steps = (int64_t)flag_integer(program, "--steps", 1, INT32_MAX);
        return true;
    case 'B':
        flags->batch = (int64_t)flag_integer(program, "--batch", 1, INT32_MAX);
        return true;
    case 'L':
        flags->length = (int64_t)flag_integer(program, "--length", 1, INT32_MAX);
        return true;
    case 'R':
        flags->learning_rate = flag_number(program, "--learning-rate", 0, 1);
        return true;
    case 'D':
        flags->dropout = flag_number(program, "--dropout", 0, 0.99);
        return true;
    default:
        return false;
    }
}

static void read_flag(Gpt2Flags *flags, int flag, const char *program) {
    switch (flag) {
    case 'c':
        flags->ctx = flag_context(program);
        break;
    case 'p':
        flags->prompt = optarg;
        break;
    case 'n':
        flags->tokens = (int64_t)flag_integer(program, "--tokens", 0, INT32_MAX);
        break;
    case 't':
        flags->temperature = flag_number(program, "--temperature", 0, 100);
        break;
    case 'k':
        flags->top_k = (int64_t)flag_integer(program, "--top-k", 1, INT32_MAX);
        break;
    case 's':
        flags->seed = flag_integer(program, "--seed", 0, UINT64_MAX);
        break;
    case 'd':
        flags->dump = flag_path(program, "--dump");
        break;
    case 'f':
        flags->finetune = flag_path(program, "--finetune");
        break;
    case 'h':
        printf("usage: %s FOLDER [OPTION]...\n%s", program, help);
        exit(0);
    default:
        exit_after_mistake(program);
    }
}

Gpt2Flags gpt2_flags(int argc, char **argv) {
    Gpt2Flags flags = {.ctx = nd_default_context(),
                       .seed = 1,
                       .prompt = "",
                       .tokens = 60,
                       .temperature = 0.8,
                       .top_k = 40,
                       .save = "finetuned",
                       .steps = 100,
                       .batch = 2,
                       .length = 128,
                       .learning_rate = 5e-5,
                       .dropout = -1};
    bool needs_finetune = false;
    for (int flag = 0; (flag = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (read_training_flag(&flags, flag, argv[0])) {
            needs_finetune = true;
        } else {
            read_flag(&flags, flag, argv[0]);
        }
    }
    if (optind != argc - 1) {
        fprintf(stderr, "%s: give one folder, and any text as --prompt\n", argv[0]);
        exit_after_mistake(argv[0]);
    }
    if (needs_finetune && flags.finetune == NULL) {
        fprintf(stderr, "%s: the flags for training need --finetune FILE\n", argv[0]);
        exit_after_mistake(argv[0]);
    }
    flags.folder = argv[optind];
    return flags;
}
