/* ndmodel: describes a model's file, runs it on arrays from files, or converts it to ONNX. */
#include <getopt.h>
#include <ndarray.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_PORTS = 1024,
    MOST_REPEATS = 1000000,
    USAGE_ERROR = 2,
};

static const char usage[] =
    "usage: ndmodel info MODEL [--graphviz]\n"
    "       ndmodel run MODEL INPUT... [--output FILE] [--ctx DEVICE] [--repeat N]\n"
    "       ndmodel convert MODEL OUTPUT.onnx --shape SHAPE... [--batch-axis N]\n"
    "A model is an ONNX file, or MXNet's NAME-symbol.json. The inputs are an .npy file each, or\n"
    "one .npz file that has them by name.\n"
    "  --params FILE    the weights of an MXNet model (default NAME-0000.params)\n"
    "  --graphviz       print every node, for Graphviz's dot\n"
    "  --output FILE    save the outputs, as .npy or .npz, and do not print them\n"
    "  --ctx DEVICE     where to run, such as gpu:0 (default cpu:0)\n"
    "  --repeat N       run it N more times, and print their median time\n"
    "  --shape SHAPE    of each input in turn, such as 1,3,224,224, or 1,128:int32 with a dtype\n"
    "  --batch-axis N   the axis whose extent stays free, or none (default 0)\n"
    "  --version        print the library's version\n";

typedef struct Request {
    char **files; /* the model's, and then the command's others */
    int file_count;
    const char *params;
    const char *output;
    const char *ctx;
    const char *shapes[MOST_PORTS];
    int shape_count;
    int batch_axis;
    int repeats;
    char given[UINT8_MAX]; /* the letters of the options */
} Request;

typedef struct Ports {
    size_t count;
    const char *names[MOST_PORTS];
    NDArray *arrays[MOST_PORTS];
} Ports;

static _Noreturn void refuse(const char *complaint, const char *given) {
    fprintf(stderr, "ndmodel: %s%s\n%s", complaint, given, usage);
    exit(USAGE_ERROR);
}

static void stop_at_error(const NDError *error, void *unused) {
    (void)unused;
    fprintf(stderr, "ndmodel: %s\n", error->message);
    exit(EXIT_FAILURE);
}

static int whole_number(const char *complaint, int least, int most) {
    char *end = NULL;
    long number = strtol(optarg, &end, 10);
    if (end == optarg || *end != '\0' || number < least || number > most) {
        refuse(complaint, optarg);
    }
    return (int)number;
}

static void take_option(Request *request, int letter) {
    if (strchr(request->given, letter) == NULL) {
        request->given[strlen(request->given)] = (char)letter;
    }
    if (letter == 'p') {
        request->params = optarg;
    } else if (letter == 'o') {
        request->output = optarg;
    } else if (letter == 'x') {
        request->ctx = optarg;
    } else if (letter == 'r') {
        request->repeats =
            whole_number("--repeat takes a number from 1 to a million, not ", 1, MOST_REPEATS);
    } else if (letter == 'b') {
        request->batch_axis =
            strcmp(optarg, "none") == 0
                ? ND_NO_AXIS
                : whole_number("--batch-axis takes an axis or none, not ", 0, ND_MAX_AXES);
    } else if (letter == 's' && request->shape_count < MOST_PORTS) {
        request->shapes[request->shape_count++] = optarg;
    } else if (letter == 'h' || letter == 'v') {
        printf(letter == 'h' ? "%s" : "ndmodel %s\n", letter == 'h' ? usage : nd_version());
        exit(EXIT_SUCCESS);
    } else if (letter != 'g') {
        fputs(usage, stderr);
        exit(USAGE_ERROR);
    }
}

static NDGraph *import_model(const Request *request) {
    return nd_import(request->files[0], .params = request->params,
                     .ctx = nd_parse_context(request->ctx));
}

static void list_ports(NDGraph *graph, bool are_inputs, Ports *ports) {
    const NDPortInfo *port = NULL;
    while ((port = (are_inputs ? nd_graph_input : nd_graph_output)(graph, (int)ports->count,
                                                                   NULL)) != NULL) {
        if (ports->count == MOST_PORTS) {
            refuse("the model has more than 1024 ", are_inputs ? "inputs" : "outputs");
        }
        ports->names[ports->count++] = port->name;
    }
}

static void describe(const Request *request) {
    nd_print_graph(import_model(request), .graphviz = strchr(request->given, 'g') != NULL);
}

static bool is_float(NDDType dtype) {
    return dtype == ND_FLOAT16 || dtype == ND_BFLOAT16 || dtype == ND_FLOAT32 ||
           dtype == ND_FLOAT64;
}

/* MXNet's files do not say, and such an input is taken to be like the first weight. */
static NDDType dtype_of_input(NDGraph *graph, size_t position) {
    NDDType stated = nd_graph_input(graph, (int)position)->dtype;
    if (stated != ND_DTYPE_DEFAULT) {
        return stated;
    }
    NDDict *weights = nd_graph_parameters(graph);
    return nd_dict_size(weights) > 0 ? nd_dtype(nd_dict_get(weights, nd_dict_name(weights, 0)))
                                     : ND_FLOAT32;
}

/* NumPy saves float64 unless it is told otherwise. Only a conversion that keeps the meaning is
 * made.
 */
static NDArray *suited_to(NDDType dtype, NDArray *input) {
    NDDType given = nd_dtype(input);
    bool keeps_meaning = is_float(dtype) ? is_float(given) : dtype == ND_INT64 && !is_float(given);
    return keeps_meaning && given != dtype ? nd_cast(input, dtype) : input;
}

static void load_inputs(const Request *request, NDGraph *graph, Ports *inputs) {
    NDContext host = nd_cpu(0);
    size_t files = (size_t)request->file_count - 1;
    NDDict *all = files == 1 ? nd_load(request->files[1], .ctx = host) : NULL;
    bool is_by_name = all != NULL && (inputs->count != 1 || nd_dict_size(all) != 1);
    if (!is_by_name && files != inputs->count) {
        refuse("give one file for each of the inputs that `ndmodel info` lists, or one .npz file",
               "");
    }
    for (size_t item = 0; item < inputs->count; item++) {
        NDArray *input =
            all != NULL ? nd_dict_get(all, is_by_name ? inputs->names[item] : nd_dict_name(all, 0))
                        : nd_load_array(request->files[item + 1], .ctx = host);
        inputs->arrays[item] = nd_as_in_context(suited_to(dtype_of_input(graph, item), input),
                                                nd_parse_context(request->ctx));
    }
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void call_model(NDGraph *graph, NDList inputs, Ports *outputs) {
    if (outputs->count == 1) {
        outputs->arrays[0] = nd_call(graph, inputs);
    } else {
        nd_call_all(graph, inputs, outputs->arrays, outputs->count);
    }
}

static double timed_call(NDGraph *graph, const Ports *inputs, Ports *outputs) {
    double start = milliseconds();
    call_model(graph, (NDList){inputs->count, inputs->arrays}, outputs);
    for (size_t item = 0; item < outputs->count; item++) {
        nd_wait(outputs->arrays[item]);
    }
    return milliseconds() - start;
}

static double median_time(NDGraph *graph, const Ports *inputs, Ports outputs, int repeats) {
    NDArray *times = nd_zeros(ND_SHAPE(repeats), .ctx = nd_cpu(0));
    for (int turn = 0; turn < repeats; turn++) {
        ND_SCOPE;
        nd_assign(nd_index(times, ND_AT(turn)), nd_scalar(timed_call(graph, inputs, &outputs)));
    }
    return nd_asscalar(nd_median(times));
}

static void give_outputs(const Request *request, const Ports *outputs) {
    NDDict *named = nd_dict();
    for (size_t item = 0; item < outputs->count; item++) {
        nd_dict_set(named, outputs->names[item], outputs->arrays[item]);
        if (request->output == NULL) {
            nd_print(outputs->arrays[item]);
        }
    }
    if (request->output != NULL) {
        nd_save(request->output, named);
    }
}

static void run(const Request *request) {
    static Ports inputs;
    static Ports outputs;
    NDGraph *graph = import_model(request);
    list_ports(graph, true, &inputs);
    list_ports(graph, false, &outputs);
    load_inputs(request, graph, &inputs);
    double first = timed_call(graph, &inputs, &outputs);
    give_outputs(request, &outputs);
    fprintf(stderr, "The first run took %.3f ms.\n", first);
    if (request->repeats > 0) {
        fprintf(stderr, "The median of %d more took %.3f ms.\n", request->repeats,
                median_time(graph, &inputs, outputs, request->repeats));
    }
}

static NDArray *example_of(const char *text, NDDType dtype) {
    NDShape shape = {0};
    char *end = (char *)text;
    do {
        const char *start = end + (shape.ndim > 0);
        shape.dims[shape.ndim] = strtoll(start, &end, 10);
        if (shape.dims[shape.ndim++] < 1 || strchr(",:", *end) == NULL ||
            (*end == ',' && shape.ndim == ND_MAX_AXES)) {
            refuse("--shape takes up to 8 extents with commas between, not ", text);
        }
    } while (*end == ',');
    for (NDDType each = ND_DTYPE_DEFAULT + 1; *end == ':'; each++) {
        if (nd_dtype_size(each) == 0) {
            refuse("there is no dtype ", end + 1);
        }
        if (strcmp(nd_dtype_name(each), end + 1) == 0) {
            return nd_zeros(shape, .dtype = each);
        }
    }
    return nd_zeros(shape, .dtype = dtype);
}

typedef struct Conversion {
    NDGraph *graph;
    Ports inputs;
    Ports outputs;
} Conversion;

static NDArray *predict(NDArray *const *inputs, void *argument) {
    const Conversion *self = argument;
    return nd_call(self->graph, ((NDList){self->inputs.count, inputs}));
}

static void convert(const Request *request) {
    static Conversion self;
    ND_CONTEXT(nd_cpu(0));
    self.graph = import_model(request);
    list_ports(self.graph, true, &self.inputs);
    list_ports(self.graph, false, &self.outputs);
    if ((size_t)request->shape_count != self.inputs.count) {
        refuse("give one --shape for each of the inputs that `ndmodel info` lists", "");
    }
    for (size_t item = 0; item < self.inputs.count; item++) {
        self.inputs.arrays[item] =
            example_of(request->shapes[item], dtype_of_input(self.graph, item));
    }
    nd_export(request->files[1], predict, ((NDList){self.inputs.count, self.inputs.arrays}),
              .user_data = &self, .parameters = nd_graph_parameters(self.graph),
              .input_names = {self.inputs.count, self.inputs.names},
              .output_names = {self.outputs.count, self.outputs.names},
              .batch_axis = request->batch_axis);
}

static const struct {
    const char *name;
    void (*carry_out)(const Request *request);
    const char *options;
    int fewest_files;
    int most_files;
} commands[] = {{"info", describe, "pg", 1, 1},
                {"run", run, "poxr", 1, MOST_PORTS},
                {"convert", convert, "psb", 2, 2}};

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"params", required_argument, NULL, 'p'},
        {"graphviz", no_argument, NULL, 'g'},
        {"output", required_argument, NULL, 'o'},
        {"ctx", required_argument, NULL, 'x'},
        {"repeat", required_argument, NULL, 'r'},
        {"shape", required_argument, NULL, 's'},
        {"batch-axis", required_argument, NULL, 'b'},
        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static Request request = {.ctx = "cpu:0"};
    for (int letter = 0; (letter = getopt_long(argc, argv, "ho:", options, NULL)) != -1;) {
        take_option(&request, letter);
    }
    const char *name = optind < argc ? argv[optind] : "";
    request.files = argv + optind + 1;
    request.file_count = argc - optind - 1;
    nd_set_error_handler(stop_at_error, NULL);
    for (size_t item = 0; item < sizeof commands / sizeof *commands; item++) {
        if (strcmp(commands[item].name, name) != 0) {
            continue;
        }
        if (request.file_count < commands[item].fewest_files ||
            request.file_count > commands[item].most_files ||
            request.given[strspn(request.given, commands[item].options)] != '\0') {
            refuse("those files and options do not suit ", name);
        }
        ND_SCOPE;
        commands[item].carry_out(&request);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    refuse("choose one of info, run and convert", "");
}
