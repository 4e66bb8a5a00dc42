/* Models from other programs, and for them: ONNX both ways, and MXNet's exported models. */
#ifndef NDARRAY_MODELS_H
#define NDARRAY_MODELS_H

#include <ndarray/dict.h>
#include <ndarray/graph.h>
#include <stdio.h>

typedef struct NDImportOptions {
    size_t size;
    const char *where;
    NDContext ctx; /* where the weights go, and the model runs; by default, the default context */
    /* The weights of an MXNet model. For NAME-symbol.json the default is NAME-0000.params. */
    const char *params;
} NDImportOptions;
#define ND_DETAIL_DEFAULTS_NDImportOptions

/* Reads an ONNX model, or MXNet's symbol.json, for nd_call to run. A model with several outputs
 * gives a tuple. If it needs anything that is not supported, the error lists all of that. */
ND_API NDGraph *nd_import(const char *path, const NDImportOptions *options);
#define nd_import(...) ND_DETAIL_CALL(1, nd_import, NDImportOptions, __VA_ARGS__)

/* An imported model's own weights, under the file's names. All but the moving statistics have
 * gradients, so the dict suits an optimizer. Later calls of the graph see any change to it. */
ND_API NDDict *nd_graph_parameters(NDGraph *graph, const NDCallOptions *options);
#define nd_graph_parameters(...) ND_DETAIL_CALL(1, nd_graph_parameters, NDCallOptions, __VA_ARGS__)

/* What a model's file says of one input or output. It lasts as long as the graph. */
typedef struct NDPortInfo {
    const char *name;
    NDDType dtype; /* ND_DTYPE_DEFAULT if the file does not say */
    NDShape shape; /* a free extent is -1, and so is ndim if the file does not say */
} NDPortInfo;

/* An imported model's input at a position. Past the last it is NULL, which is no error. */
ND_API const NDPortInfo *nd_graph_input(NDGraph *graph, int position, const NDCallOptions *options);
#define nd_graph_input(...) ND_DETAIL_CALL(2, nd_graph_input, NDCallOptions, __VA_ARGS__)

/* The same for its outputs. */
ND_API const NDPortInfo *nd_graph_output(NDGraph *graph, int position,
                                         const NDCallOptions *options);
#define nd_graph_output(...) ND_DETAIL_CALL(2, nd_graph_output, NDCallOptions, __VA_ARGS__)

typedef struct NDPrintGraphOptions {
    size_t size;
    const char *where;
    FILE *stream;  /* NULL: standard output */
    bool graphviz; /* every node, in Graphviz's dot language */
} NDPrintGraphOptions;
#define ND_DETAIL_DEFAULTS_NDPrintGraphOptions

/* Prints an imported model's inputs, outputs, operators and parameters. */
ND_API NDStatus nd_print_graph(NDGraph *graph, const NDPrintGraphOptions *options);
#define nd_print_graph(...) ND_DETAIL_CALL(1, nd_print_graph, NDPrintGraphOptions, __VA_ARGS__)

typedef struct NDExportOptions {
    size_t size;
    const char *where;
    void *user_data;
    NDDict *parameters;   /* gives its names to the weights that the function uses */
    NDNames input_names;  /* by default input, or input0, input1 and so on */
    NDNames output_names; /* likewise */
    /* The axis whose extent the file leaves free, in each input that has the first one's extent
     * there. With ND_NO_AXIS all extents are fixed, and the function runs only once. */
    int batch_axis;
    bool external_data; /* put the weights in PATH.data, even if they take less than 2 GB */
} NDExportOptions;
#define ND_DETAIL_DEFAULTS_NDExportOptions .parameters = ND_NO_DICT,

/* Writes what the function does in predict mode as an ONNX model of opset 17. It runs the function
 * on the examples, and on a few other batch sizes. After a failure there is no new file. */
ND_API NDStatus nd_export(const char *path, NDFunction function, NDList examples,
                          const NDExportOptions *options);
#define nd_export(...) ND_DETAIL_CALL(3, nd_export, NDExportOptions, __VA_ARGS__)

#endif
