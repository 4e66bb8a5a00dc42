/* A pretrained ResNet names what is in a picture. The network itself is in pretrained/resnet.c. */
#include "pretrained/folder.h"
#include "pretrained/resnet.h"
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SHOWN = 5
};

static const char help[] =
    "Prints the five likeliest classes of each JPEG or PNG picture. FOLDER holds\n"
    "timm/resnet18.a1_in1k from Hugging Face, or another of timm's plain ResNets.\n\n"
    "  --ctx CONTEXT  cpu:0, or gpu:N for an OpenCL device (default: NDARRAY_CONTEXT, or cpu:0)\n"
    "  --labels FILE  JSON whose \"id2label\" names the classes (default: FOLDER/labels.json)\n"
    "  --dump FILE    saves each picture's logits, such as to an .npz file\n"
    "  --help         shows this text\n";

typedef struct Flags {
    NDContext ctx;
    const char *labels;
    const char *dump;
} Flags;

static Flags read_flags(int argc, char **argv) {
    static const struct option known[] = {{"ctx", required_argument, NULL, 'c'},
                                          {"labels", required_argument, NULL, 'l'},
                                          {"dump", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL, 0, NULL, 0}};
    Flags flags = {nd_default_context(), NULL, NULL};
    for (int flag = 0; (flag = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (flag == 'c') {
            flags.ctx = flag_context(argv[0]);
        } else if (flag == 'l') {
            flags.labels = flag_path(argv[0], "--labels");
        } else if (flag == 'd') {
            flags.dump = flag_path(argv[0], "--dump");
        } else if (flag == 'h') {
            printf("usage: %s FOLDER PICTURE... [OPTION]...\n%s", argv[0], help);
            exit(0);
        } else {
            exit_after_mistake(argv[0]);
        }
    }
    if (argc - optind < 2) {
        fprintf(stderr, "%s: give a model's folder, and a picture\n", argv[0]);
        exit_after_mistake(argv[0]);
    }
    return flags;
}

/* From a class's number, as text, to its name. timm's folders do not have these. */
static json_t *read_labels(const char *given, const char *folder) {
    Path usual = path_in(folder, "labels.json");
    if (given == NULL && access(usual.text, F_OK) != 0) {
        fprintf(stderr,
                "There is no %s, so classes have only numbers. For ImageNet's names, give "
                "--labels the config.json of microsoft/resnet-50.\n",
                usual.text);
        return NULL;
    }
    const char *path = given != NULL ? given : usual.text;
    json_t *file = read_json(path);
    json_t *labels = json_incref(json_object_get(file, "id2label"));
    if (!json_is_object(labels)) {
        demo_fail("%s has no \"id2label\".", path);
    }
    json_decref(file);
    return labels;
}

static void print_likeliest(NDArray *scores, const json_t *labels) {
    int64_t count = nd_size(scores) < SHOWN ? nd_size(scores) : SHOWN;
    NDArray *classes = NULL;
    NDArray *chances =
        nd_topk(nd_softmax(scores), count, .ret_typ = ND_TOPK_BOTH, .indices = &classes);
    for (int rank = 0; rank < count; rank++) {
        int number = (int)nd_asscalar(nd_index(classes, ND_AT(rank)));
        const char *name = json_string_value(json_object_get(labels, ND_NAME("%d", number)));
        printf("  %5.1f%%  %3d  %s\n", 100 * nd_asscalar(nd_index(chances, ND_AT(rank))), number,
               name != NULL ? name : "");
    }
}

int main(int argc, char **argv) {
    Flags flags = read_flags(argc, argv);
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    fprintf(stderr, "running on %s\n", nd_describe_context(flags.ctx));
    ResNet model = resnet_load(argv[optind]);
    json_t *labels = read_labels(flags.labels, argv[optind]);
    NDDict *all_scores = nd_dict();

    for (int item = optind + 1; item < argc; item++) {
        ND_SCOPE;
        NDArray *input = resnet_input(&model, argv[item]);
        NDArray *scores = nd_index(resnet_scores(&model, input), ND_AT(0));
        printf("%s\n", argv[item]);
        print_likeliest(scores, labels);
        nd_dict_set(all_scores, ND_NAME("logits.%d", item - optind - 1), scores);
    }
    if (flags.dump != NULL) {
        nd_save(flags.dump, all_scores);
    }
    json_decref(labels);
    return 0;
}
