/* A symbol's attributes are all texts, as Python printed them. */
#include "models/mxnet/mxnet.h"

#include "dispatch/keywords/schema.h"
#include <errno.h>
#include <locale.h>

/* These steer MXNet's kernels, its memory or its optimizers, and change no result. */
static bool is_hint(const char *name, const char *text) {
    static const char *const hints[] = {
        "cudnn_off",     "cudnn_tune", "workspace", "sparse_grad", "num_args",
        "lr_mult",       "wd_mult",    "ctx_group", "ctx",         "force_mirroring",
        "mirror_stage",  "ndev",       "key",       "infer_range", "lstm_state_clip_nan",
        "forward_stype", "is_int",     "name",
    };
    for (size_t item = 0; item < COUNT_OF(hints); item++) {
        if (strcmp(name, hints[item]) == 0) {
            return true;
        }
    }
    bool is_usual_layout = strcmp(name, "layout") == 0 && strncmp(text, "NC", 2) == 0;
    return is_usual_layout || strncmp(name, "__", 2) == 0 || strstr(name, "_lr_mult") != NULL ||
           strstr(name, "_wd_mult") != NULL;
}

static const char *after_space(const char *text) {
    return text + strspn(text, " ");
}

/* Reads a number, a truth value, or a None in a list. Python 2 wrote an L after a long. */
static bool read_integer(const char **cursor, int64_t *integer) {
    static const struct {
        const char *word;
        int64_t integer;
    } words[] = {{"true", 1}, {"false", 0}, {"none", ND_NONE}};
    for (size_t item = 0; item < COUNT_OF(words); item++) {
        if (strncasecmp(*cursor, words[item].word, strlen(words[item].word)) == 0) {
            *integer = words[item].integer;
            *cursor = after_space(*cursor + strlen(words[item].word));
            return true;
        }
    }
    char *end = NULL;
    errno = 0;
    *integer = strtoll(*cursor, &end, 10);
    bool is_read = end != *cursor && errno == 0;
    *cursor = after_space(end + (*end == 'L'));
    return is_read;
}

/* The count is SIZE_MAX if the text is no list. */
static NDIntegers read_list(const char *cursor, int64_t *room, size_t capacity) {
    size_t count = 0;
    for (cursor = after_space(cursor + 1); *cursor != ')' && *cursor != ']'; count++) {
        if (count == capacity || !read_integer(&cursor, &room[count])) {
            return (NDIntegers){SIZE_MAX};
        }
        cursor = after_space(cursor + (*cursor == ','));
    }
    return (NDIntegers){*after_space(cursor + 1) == '\0' ? count : SIZE_MAX, room};
}

/* The user's locale may have a decimal comma. */
static bool read_number(const char *text, double *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && *after_space(end) == '\0';
}

/* An empty list is a default, as None is. */
static bool add_attribute(Model *model, Node *node, const char *name, const char *text) {
    int64_t integers[2 * ND_MAX_AXES];
    NDIntegers list = {SIZE_MAX};
    if (*text == '(' || *text == '[') {
        list = read_list(text, integers, COUNT_OF(integers));
    }
    if (list.count != SIZE_MAX) {
        return list.count == 0 || attribute_add_integers(model, node, name, list);
    }
    const char *cursor = text;
    if (read_integer(&cursor, integers) && *cursor == '\0') {
        return attribute_add_integer(model, node, name, integers[0]);
    }
    double number = 0;
    return read_number(text, &number) ? attribute_add_number(model, node, name, number)
                                      : attribute_add_text(model, node, name, text);
}

static const NDParameterInfo *parameter_named(const Node *node, const char *name) {
    const NDOperatorInfo *info = nd_operator_find(node->type);
    const NDParameterInfo *parameter = NULL;
    for (int item = 0; (parameter = nd_operator_parameter(info, item)) != NULL; item++) {
        if (strcmp(parameter->name, name) == 0 && parameter->type != ND_VALUE_ARRAY) {
            break;
        }
    }
    return parameter;
}

/* Old files spell out every default, also of the keywords that we lack. */
static bool is_idle(const char *name, const char *text) {
    bool is_off = strcmp(text, "False") == 0 || strcmp(text, "0") == 0 || strcmp(text, "()") == 0;
    return is_off || (strcmp(name, "mode") == 0 && strcmp(text, "size") == 0) ||
           (strcmp(name, "target_shape") == 0 && text[strspn(text, "(0, )")] == '\0');
}

bool mxnet_read_attribute(Model *model, Node *node, const char *name, const char *text,
                          Unsupported *unsupported) {
    text = after_space(text);
    if (is_hint(name, text) || strcmp(text, "None") == 0) {
        return true;
    }
    const NDParameterInfo *parameter = mxnet_is_by_name(node) ? parameter_named(node, name) : NULL;
    bool is_unknown = mxnet_is_by_name(node) && parameter == NULL;
    if ((is_unknown || strcmp(name, "target_shape") == 0) && is_idle(name, text)) {
        return true;
    }
    if (is_unknown || (parameter != NULL && parameter->choices != NULL &&
                       word_position(parameter->choices, text) < 0)) {
        return unsupported_note(model, unsupported,
                                model_format(model, "%s with %s=%s", node->type, name, text));
    }
    return add_attribute(model, node, model_format(model, "%s", name), text);
}
