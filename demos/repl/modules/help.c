/* help(). */
#include "modules/modules.h"

enum {
    PAGE_WIDTH = 80,
    MAX_EXAMPLE_BYTES = 256
};

static const char overview[] =
    "ndrepl runs a subset of Python, with MXNet's nd and autograd but no Gluon.\n"
    "These names are already imported:\n"
    "  mx, nd, autograd, train, cpu, gpu, np, math, time\n"
    "\n"
    "  help(nd.concat)   an operator's keywords, an example, and the C call\n"
    "  help(nd)          the names in a module; Tab completes them\n"
    "  plot(y)           draws a curve; imshow(x) draws an image\n"
    "  %devices          lists the devices\n"
    "  %mem              shows the memory in use\n"
    "  %time STATEMENT   times it, with the work that it queues\n"
    "  %profile STATEMENT   shows its time by operator; %profile 'FILE' then saves the trace\n"
    "  %tape y           shows what y.backward() would replay\n"
    "\n"
    "An empty line ends a block. Ctrl-C stops a loop, and Ctrl-D leaves.\n";

static void print_names(Value *names) {
    sort_list(names, NULL, false);
    size_t column = 0;
    for (size_t item = 0; item < names->count; item++) {
        const Value *name = names->items[item];
        if (column + name->length + 2 > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += (size_t)printf("  %s", name->bytes);
    }
    putchar('\n');
}

static void print_heading(const NDOperatorInfo *op) {
    printf("nd.%s(", op->name);
    for (const char *words = op->inputs; *words != '\0'; words += strspn(words, ". ")) {
        int length = (int)strcspn(words, ". ");
        printf("%s%.*s, ", words[length] == '.' ? "*" : "", length, words);
        words += length;
    }
    const NDParameterInfo *keyword = NULL;
    for (int item = 0; (keyword = nd_operator_parameter(op, item)) != NULL; item++) {
        bool has_default = keyword->default_text != NULL;
        printf("%s%s%s, ", keyword->name, has_default ? "=" : "",
               has_default ? keyword->default_text : "");
    }
    printf("out=None)\n\n%s\n", op->help);
    if (*op->aliases != '\0') {
        printf("Also called: %s\n", op->aliases);
    }
}

static void print_example(const NDOperatorInfo *op) {
    char call[MAX_EXAMPLE_BYTES];
    nd_operator_example(op, ND_LANGUAGE_PYTHON, call, sizeof call);
    printf("\nExample:\n");
    for (const char *line = nd_example_setup(ND_LANGUAGE_PYTHON);
         *line != '\0' && *op->inputs != '\0';) {
        int length = (int)strcspn(line, "\n") + 1;
        printf("  >>> %.*s", length, line);
        line += length;
    }
    printf("  >>> %s\n", call);
    nd_operator_example(op, ND_LANGUAGE_C, call, sizeof call);
    printf("\nIn C:\n  %s\n", call);
}

static void print_operator(const NDOperatorInfo *op) {
    print_heading(op);
    printf("\nKeywords:\n");
    const NDParameterInfo *keyword = NULL;
    for (int item = 0; (keyword = nd_operator_parameter(op, item)) != NULL; item++) {
        printf("  %-14s %s%s%s\n", keyword->name, keyword->help,
               keyword->choices != NULL ? " One of: " : "",
               keyword->choices != NULL ? keyword->choices : "");
    }
    printf("  %-14s %s\n", "out", "An array to write the result to.");
    print_example(op);
}

static void print_builtin(const Builtin *builtin) {
    printf("%s(%s)\n\n%s\n", builtin->name, builtin->signature, builtin->help);
    const NDOperatorInfo *op = nd_operator_find(builtin->name);
    if (op != NULL && (builtin == find_builtin(nd_functions, builtin->name) ||
                       builtin == find_builtin(array_methods, builtin->name))) {
        print_example(op);
    }
}

static void print_function(const Value *function) {
    printf("%s(", function->node->value->bytes);
    size_t position = 0;
    for (const Node *item = function->node->items; item != NULL; item = item->next, position++) {
        int stars = (item->kind != NODE_KEYWORD) + (item->kind == NODE_DOUBLE_STAR);
        printf("%s%.*s%s", position > 0 ? ", " : "", stars, "**",
               item->value != NULL ? item->value->bytes : "");
        if (item->left != NULL) {
            printf("=%s", repr_of(function->items[1]->items[position])->bytes);
        }
    }
    printf(")\n");
    const Node *first = function->node->body;
    if (first->kind == NODE_EXPRESSION && first->left->kind == NODE_CONSTANT) {
        printf("\n%s\n", str_of(first->left->value)->bytes);
    }
}

static void print_type(Kind kind) {
    const Builtin *constructor = types[kind].constructor;
    if (constructor != NULL) {
        print_builtin(constructor);
    }
    Value *names = attribute_names(&(Value){.kind = kind});
    printf("%sThe attributes of %s:\n", constructor != NULL ? "\n" : "", kind_name(kind));
    print_names(names);
}

static Value *builtin_help(Value **arguments) {
    Value *topic = arguments[0];
    if (topic == NULL) {
        fputs(overview, stdout);
    } else if (topic->kind == KIND_OPERATOR) {
        print_operator(topic->op);
    } else if (topic->kind == KIND_STRING && nd_operator_find(topic->bytes) != NULL) {
        print_operator(nd_operator_find(topic->bytes));
    } else if (topic->kind == KIND_BUILTIN) {
        print_builtin(topic->builtin);
    } else if (topic->kind == KIND_FUNCTION) {
        print_function(topic);
    } else if (topic->kind == KIND_MODULE) {
        printf("%s: %s\n\n", topic->items[1]->bytes, topic->items[2]->bytes);
        print_names(attribute_names(topic));
    } else {
        bool is_type = topic->kind == KIND_TYPE && topic->integer != KIND_MODULE;
        print_type(is_type ? (Kind)topic->integer : topic->kind);
    }
    return NONE;
}

const Builtin help_builtins[] = {
    {"help", "topic=None", builtin_help, "Explains a function, a module, or the shell."},
    {0},
};
