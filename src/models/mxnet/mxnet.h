/* Reading MXNet's symbol.json. Its nodes name operators of the registry, and run through that. */
#ifndef MODELS_MXNET_MXNET_H
#define MODELS_MXNET_MXNET_H

#include "models/core/names.h"
#include "models/core/run.h"

enum {
    LARGEST_SYMBOL_FILE = 256 << 20
};

/* symbol.c: fills an empty model. `params` has the arrays of the .params file, on the host. */
bool mxnet_read(Model *model, const char *json, size_t size, const Dict *params);

/* operators.c: gives a node of MXNet's type its rule, and the registry's name as its type. False,
 * with no fault, for an operator that we lack. */
bool mxnet_choose_rule(Model *model, Node *node);

/* Whether the node's attributes are the keywords of the operator that its type names. */
bool mxnet_is_by_name(const Node *node);

/* Whether the node takes that input only for training, as a label. */
bool mxnet_ignores_input(const Node *node, size_t position);

/* attributes.c: converts one of a node's attributes, or notes that it is not supported. */
bool mxnet_read_attribute(Model *model, Node *node, const char *name, const char *text,
                          Unsupported *unsupported);

#endif
