/* Reading the flags of the gpt2 and llama demos. */
#include "text_flags.h"

#include "../common/system.h"
#include <getopt.h>
#include <stdlib.h>
#include <strings.h>

typedef struct Help {
    const char *usage;
    const char *own_flags;
    const char *own_training_flags;
} Help;

static const Help gpt2_help = {
    "FOLDER [OPTION]...\n"
    "Continues a text with GPT-2, or fine-tunes it. FOLDER holds distilbert/distilgpt2 or\n"
    "openai-community/gpt2 from Hugging Face.",
    "", "  --dropout X        (default: the model's own)\n"};

static const Help llama_help = {
    "MODEL [OPTION]...\n"
    "Continues a text or chats with a Llama, or trains LoRA adapters for it. MODEL is a GGUF file, "
    "or\n"
    "a folder from Hugging Face such as HuggingFaceTB/SmolLM2-135M-Instruct.",
    "  --chat             answers the prompt, and then each line of standard input\n"
    "  --system TEXT      what a chat's model is told first (default: nothing)\n"
    "  --weights FORMAT   float32, bfloat16, float16, q8_0, q6_k, q5_0, q4_k or q4_0\n"
    "                     (default: as they are stored)\n"
    "  --adapter FOLDER   adds the LoRA adapters that --finetune or peft saved\n"
    "  --perplexity FILE  only scores this UTF-8 text, in windows of --length\n",
    "  --dropout X        of the adapters' inputs (default: 0)\n"
    "  --rank N           of new adapters (default: 8)\n"};

static void print_help(const char *program, const Help *help, const TextFlags *defaults) {
    printf(
        "usage: %s %s\n\n"
        "  --ctx CONTEXT      cpu:0, or gpu:N for an OpenCL device (default: NDARRAY_CONTEXT, or "
        "cpu:0)\n"
        "  --prompt TEXT      what to continue (default: nothing)\n"
        "  --tokens N         the most to add (default: %lld)\n"
        "  --temperature X    0 always takes the likeliest token (default: 0.8)\n"
        "  --top-k N          draws among this many of the likeliest (default: 40)\n"
        "  --top-p X          and among as few as have this probability together (default: %g)\n"
        "  --seed N           seeds the draws, the dropout and the order of the text (default: 1)\n"
        "  --dump FILE        saves the tokens, logits and losses, such as to an .npz file\n"
        "%s"
        "  --help             shows this text\n\n"
        "  --finetune FILE    first trains on this UTF-8 text; Ctrl-C saves and stops\n"
        "  --save FOLDER      where the result goes (default: finetuned)\n"
        "  --steps N          (default: 100)\n"
        "  --batch N          windows of the text in a step (default: 2)\n"
        "  --length N         tokens in a window (default: 128)\n"
        "  --learning-rate X  AdamW's (default: %g)\n"
        "%s",
        program, help->usage, (long long)defaults->tokens, defaults->top_p, help->own_flags,
        defaults->learning_rate, help->own_training_flags);
}

enum {
    FLAGS_OF_LLAMA_ALONE = 6 /* these come first */
};

static const struct option known[] = {
    {"chat", no_argument, NULL, 'C'},
    {"system", required_argument, NULL, 'y'},
    {"weights", required_argument, NULL, 'w'},
    {"adapter", required_argument, NULL, 'a'},
    {"perplexity", required_argument, NULL, 'x'},
    {"rank", required_argument, NULL, 'K'},
    {"ctx", required_argument, NULL, 'c'},
    {"prompt", required_argument, NULL, 'p'},
    {"tokens", required_argument, NULL, 'n'},
    {"temperature", required_argument, NULL, 't'},
    {"top-k", required_argument, NULL, 'k'},
    {"top-p", required_argument, NULL, 'P'},
    {"seed", required_argument, NULL, 's'},
    {"dump", required_argument, NULL, 'd'},
    {"help", no_argument, NULL, 'h'},
    {"finetune", required_argument, NULL, 'f'},
    {"save", required_argument, NULL, 'O'},
    {"steps", required_argument, NULL, 'S'},
    {"batch", required_argument, NULL, 'B'},
    {"length", required_argument, NULL, 'L'},
    {"learning-rate", required_argument, NULL, 'R'},
    {"dropout", required_argument, NULL, 'D'},
    {NULL, 0, NULL, 0},
};

/* Returns whether it is one of those that go with --finetune. */
static bool read_training_flag(TextFlags *flags, int flag, const char *program) {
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
    case 'K':
        flags->rank = (int64_t)flag_integer(program, "--rank", 1, 4096);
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

static NDDType read_format(const char *program) {
    static const NDDType formats[] = {ND_FLOAT32, ND_BFLOAT16, ND_FLOAT16, ND_Q8_0,
                                      ND_Q6_K,    ND_Q5_0,     ND_Q4_K,    ND_Q4_0};
    for (size_t item = 0; item < sizeof formats / sizeof *formats; item++) {
        if (strcasecmp(optarg, nd_dtype_name(formats[item])) == 0) {
            return formats[item];
        }
    }
    fprintf(stderr, "%s: --weights has no format '%s'\n", program, optarg);
    exit_after_mistake(program);
}

static void read_llama_flag(TextFlags *flags, int flag, const char *program) {
    switch (flag) {
    case 'C':
        flags->chats = true;
        break;
    case 'y':
        flags->system = optarg;
        break;
    case 'w':
        flags->weights = read_format(program);
        break;
    case 'a':
        flags->adapter = flag_path(program, "--adapter");
        break;
    case 'x':
        flags->perplexity = flag_path(program, "--perplexity");
        break;
    default:
        exit_after_mistake(program);
    }
}

static void read_flag(TextFlags *flags, int flag, const char *program) {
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
    case 'P':
        flags->top_p = flag_number(program, "--top-p", 0, 1);
        break;
    case 'L':
        flags->length = (int64_t)flag_integer(program, "--length", 1, INT32_MAX);
        break;
    default:
        read_llama_flag(flags, flag, program);
    }
}

static void check(bool holds, const char *program, const char *advice) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", program, advice);
        exit_after_mistake(program);
    }
}

static TextFlags read_flags(int argc, char **argv, const struct option *options, const Help *help,
                            const TextFlags *defaults) {
    TextFlags flags = *defaults;
    bool trains = false;
    bool has_length = false;
    bool has_rank = false;
    for (int flag = 0; (flag = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        has_length = has_length || flag == 'L';
        has_rank = has_rank || flag == 'K';
        if (flag == 'h') {
            print_help(argv[0], help, defaults);
            exit(0);
        } else if (read_training_flag(&flags, flag, argv[0])) {
            trains = true;
        } else {
            read_flag(&flags, flag, argv[0]);
        }
    }
    check(optind == argc - 1, argv[0], "give one model, and any text as --prompt");
    check(flags.finetune != NULL || !(trains || (has_length && flags.perplexity == NULL)), argv[0],
          "the flags for training need --finetune FILE");
    check(!has_rank || flags.adapter == NULL, argv[0], "an --adapter has its own --rank");
    check(flags.chats || flags.system == NULL, argv[0], "--system needs --chat");
    check(!flags.chats || flags.perplexity == NULL, argv[0],
          "give --chat or --perplexity, not both");
    flags.model = argv[optind];
    nd_set_error_handler(nd_exit_on_error, NULL);
    nd_random_seed(flags.seed);
    fprintf(stderr, "running on %s\n", nd_describe_context(flags.ctx));
    return flags;
}

#define COMMON_DEFAULTS                                                                            \
    .ctx = nd_default_context(), .seed = 1, .prompt = "", .temperature = 0.8, .top_k = 40,         \
    .save = "finetuned", .steps = 100, .batch = 2, .length = 128

TextFlags gpt2_flags(int argc, char **argv) {
    TextFlags defaults = {COMMON_DEFAULTS, .tokens = 60, .top_p = 1, .learning_rate = 5e-5,
                          .dropout = -1};
    return read_flags(argc, argv, known + FLAGS_OF_LLAMA_ALONE, &gpt2_help, &defaults);
}

TextFlags llama_flags(int argc, char **argv) {
    TextFlags defaults = {COMMON_DEFAULTS, .tokens = 200, .top_p = 0.95, .learning_rate = 5e-4,
                          .rank = 8};
    return read_flags(argc, argv, known, &llama_help, &defaults);
}
