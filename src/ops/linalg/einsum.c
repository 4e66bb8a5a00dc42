/* The operators that name axes to contract: einsum by letters, and tensordot by positions. */
#include "ops/linalg/contraction.h"
#include <string.h>

enum {
    LETTERS = 52 /* the labels after these are an ellipsis's, counted from its end */
};

typedef struct Einsum {
    NDOptions options;
    const char *subscripts;
} Einsum;

/* What stands for one array. */
typedef struct Subscript {
    Labels letters;
    int ellipsis; /* how many letters come before it, or -1 */
} Subscript;

/* Capitals come first, as NumPy sorts them. */
static int label_of(char letter) {
    return letter >= 'a' && letter <= 'z'   ? letter - 'a' + LETTERS / 2
           : letter >= 'A' && letter <= 'Z' ? letter - 'A'
                                            : -1;
}

/* Stops at a comma, an arrow or the end. */
static bool read_subscript(const char **text, Subscript *subscript) {
    *subscript = (Subscript){.ellipsis = -1};
    for (; **text != '\0' && **text != ',' && strncmp(*text, "->", 2) != 0; ++*text) {
        if (strncmp(*text, "...", 3) == 0 && subscript->ellipsis < 0) {
            subscript->ellipsis = subscript->letters.count;
            *text += 2;
        } else if (label_of(**text) >= 0 && subscript->letters.count < ND_MAX_AXES) {
            subscript->letters.of[subscript->letters.count++] = label_of(**text);
        } else if (**text != ' ') {
            return FAIL(ND_ERROR_ARGUMENT,
                        "each array's subscripts are up to %d letters and one ellipsis, but these "
                        "go on with '%.20s'",
                        ND_MAX_AXES, *text);
        }
    }
    return true;
}

/* The letters and the axes of the ellipsis together are at most ND_MAX_AXES. */
static Labels spell_out(const Subscript *subscript, int ellipsis_axes) {
    Labels labels = {0};
    for (int letter = 0; letter <= subscript->letters.count; letter++) {
        for (int axis = ellipsis_axes - 1; axis >= 0 && letter == subscript->ellipsis; axis--) {
            labels.of[labels.count++] = LETTERS + axis;
        }
        if (letter < subscript->letters.count) {
            labels.of[labels.count++] = subscript->letters.of[letter];
        }
    }
    return labels;
}

typedef struct Census {
    int uses[LABEL_LIMIT];
    int ellipsis_axes;
} Census;

static bool read_term(const char **text, Array *array, Term *term, Census *census) {
    Subscript subscript;
    if (!read_subscript(text, &subscript)) {
        return false;
    }
    int spare_axes = array_shape(array)->ndim - subscript.letters.count;
    /* The library's single numbers have shape (1,), where NumPy's have no axes. */
    bool is_number =
        subscript.letters.count == 0 && subscript.ellipsis < 0 && array_size(array) == 1;
    if (!is_number && (spare_axes < 0 || (spare_axes > 0 && subscript.ellipsis < 0))) {
        return FAIL(ND_ERROR_SHAPE, "an operand of shape %s has %d subscripts",
                    SHAPE_TEXT(array_shape(array)), subscript.letters.count);
    }
    spare_axes = is_number ? 0 : spare_axes;
    *term = (Term){is_number ? reshape_exactly(array, &ND_SHAPE_0D) : array,
                   spell_out(&subscript, spare_axes)};
    census->ellipsis_axes = spare_axes > census->ellipsis_axes ? spare_axes : census->ellipsis_axes;
    for (int axis = 0; axis < term->labels.count; axis++) {
        census->uses[term->labels.of[axis]]++;
    }
    return term->array != NULL;
}

static bool fail_too_many_axes(void) {
    return FAIL(ND_ERROR_SHAPE, "the result would have more than %d axes", ND_MAX_AXES);
}

/* With no arrow, the result has any ellipsis, and then the letters that are used once, in order. */
static bool imply_result(const Census *census, Subscript *result) {
    *result = (Subscript){.ellipsis = 0};
    for (int label = 0; label < LETTERS; label++) {
        if (census->uses[label] == 1 && result->letters.count == ND_MAX_AXES) {
            return fail_too_many_axes();
        }
        if (census->uses[label] == 1) {
            result->letters.of[result->letters.count++] = label;
        }
    }
    return true;
}

static bool read_stated_result(const char *text, Census *census, Subscript *result) {
    if (!read_subscript(&text, result)) {
        return false;
    }
    bool is_valid = *text == '\0' && (result->ellipsis >= 0 || census->ellipsis_axes == 0);
    for (int letter = 0; letter < result->letters.count; letter++) {
        is_valid = is_valid && census->uses[result->letters.of[letter]] > 0;
        census->uses[result->letters.of[letter]] = 0;
    }
    return is_valid ||
           FAIL(ND_ERROR_ARGUMENT, "after the arrow must come letters that the operands have, each "
                                   "once, and an ellipsis if theirs stands for any axes");
}

static Array *einsum_compose(const Composition *self) {
    const char *text = ((const Einsum *)self->parameters)->subscripts;
    if (text == NULL || self->input_count > MOST_TERMS) {
        return REFUSE(ND_ERROR_ARGUMENT, "needs subscripts, and at most %d operands", MOST_TERMS);
    }
    Term terms[MOST_TERMS];
    Census census = {{0}};
    for (int item = 0; item < self->input_count; item++) {
        if (!read_term(&text, self->inputs[item], &terms[item], &census)) {
            return NULL;
        }
        if ((*text == ',') != (item + 1 < self->input_count)) {
            return REFUSE(ND_ERROR_ARGUMENT, "the subscripts are not those of %d operands",
                          self->input_count);
        }
        text += *text == ',';
    }
    Subscript result;
    if (!(*text == '\0' ? imply_result(&census, &result)
                        : read_stated_result(text + 2, &census, &result)) ||
        (result.letters.count + census.ellipsis_axes > ND_MAX_AXES && !fail_too_many_axes())) {
        return NULL;
    }
    Labels labels = spell_out(&result, census.ellipsis_axes);
    return contract(terms, self->input_count, &labels);
}

PARAMETERS_SCHEMA(einsum_schema, NDOptions, Einsum,
                  KEYWORD(Einsum, subscripts, "A letter for each axis, as in 'ij,jk->ik'.",
                          REQUIRED));
COMPOSITE(einsum, "", "operands...",
          "The product of the operands, summed over the letters that the result lacks.",
          .schema = &einsum_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
          EXAMPLE("'ij,kj->ik', x, x", "\"ij,kj->ik\", ND_LIST(x, x)"));

NDArray *(nd_einsum)(const char *subscripts, NDList operands, const NDOptions *options) {
    return operator_call(&einsum_operator, operands, options, &(Einsum){.subscripts = subscripts});
}

static bool tensordot_axes(const Composition *self, NDAxes *axes) {
    const NDTensordotOptions *options = self->parameters;
    int ndims[2] = {self->shape.ndim, array_shape(self->inputs[1])->ndim};
    axes[0] = options->a_axes;
    axes[1] = options->b_axes;
    if (axes[0].count == 0 && axes[1].count == 0) {
        if (options->axes < 0 || options->axes > ndims[0] || options->axes > ndims[1]) {
            return FAIL(ND_ERROR_SHAPE, "operands with %d and %d axes cannot share %d", ndims[0],
                        ndims[1], options->axes);
        }
        for (int axis = 0; axis < options->axes; axis++) {
            axes[0].axes[axes[0].count++] = ndims[0] - options->axes + axis;
            axes[1].axes[axes[1].count++] = axis;
        }
    }
    AxisSet unused = 0;
    return axes_resolve(&axes[0], ndims[0], &unused) && axes_resolve(&axes[1], ndims[1], &unused) &&
           (axes[0].count == axes[1].count ||
            FAIL(ND_ERROR_ARGUMENT, "a_axes and b_axes must be equally long"));
}

static Array *tensordot_compose(const Composition *self) {
    NDAxes axes[2];
    if (!tensordot_axes(self, axes)) {
        return NULL;
    }
    Term terms[2];
    int64_t extents[2][ND_MAX_AXES] = {{0}};
    Labels result = {0};
    for (int side = 0; side < 2; side++) {
        const NDShape *shape = array_shape(self->inputs[side]);
        terms[side] = (Term){self->inputs[side], {shape->ndim}};
        for (int pair = 0; pair < axes[side].count; pair++) {
            int axis = (axes[side].axes[pair] + shape->ndim) % shape->ndim;
            terms[side].labels.of[axis] = ND_MAX_AXES + pair;
            extents[side][pair] = shape->dims[axis];
        }
        for (int axis = 0; axis < shape->ndim; axis++) {
            if (terms[side].labels.of[axis] == 0 && result.count == ND_MAX_AXES) {
                return fail_too_many_axes() ? self->data : NULL;
            }
            if (terms[side].labels.of[axis] == 0) {
                result.of[result.count] = terms[side].labels.of[axis] = result.count;
                result.count++;
            }
        }
    }
    return memcmp(extents[0], extents[1], sizeof extents[0]) == 0
               ? contract(terms, 2, &result)
               : REFUSE(ND_ERROR_SHAPE, "shapes %s and %s differ along the axes that they share",
                        SHAPE_TEXT(&self->shape), SHAPE_TEXT(array_shape(self->inputs[1])));
}

OPTIONS_SCHEMA(tensordot_schema, NDTensordotOptions,
               KEYWORD(NDTensordotOptions, axes, "How many of a's last axes meet b's first."),
               KEYWORD(NDTensordotOptions, a_axes, "The axes of a to sum over, in place of that."),
               KEYWORD(NDTensordotOptions, b_axes, "The axes of b that those meet."));
COMPOSITE(tensordot, "", "a b", "The products of a's and b's elements, summed over pairs of axes.",
          .schema = &tensordot_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
          EXAMPLE("square, x, axes=1", "square, x, .axes = 1"));
PUBLIC_BINARY(tensordot, NDTensordotOptions)
