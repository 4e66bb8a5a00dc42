/* Graphs that run a model, where those of nd_jit run a C function. These need the library lock. */
#ifndef JIT_INTERPRETER_H
#define JIT_INTERPRETER_H

#include "transforms/tuple.h"
#include <ndarray/graph.h>

/* A run is part of the user's call. If it reads an array, that kind of call is never replayed. */
typedef struct Interpreter {
    bool (*run)(void *model, const ArrayList *inputs, Results *results);
    void (*release)(void *model);
} Interpreter;

/* Takes over the model, even when it fails. */
NDGraph *graph_of_model(const Interpreter *interpreter, void *model);

/* Borrowed. Fails on a graph from nd_jit. */
void *model_of_graph(NDGraph *handle);

#endif
