/* Which value each storage holds. Arrays are views, so a write through one shows in the others.
 *
 * Of a storage from outside the function, the file gets only what is named or what is viewed. */
#include "models/export/recording.h"

/* Part of a storage from outside. */
typedef struct Weight {
    Array *array;
    const char *name; /* or NULL */
    Value *value;     /* once it is used */
    struct Weight *next;
} Weight;

typedef struct Contents {
    Value *value; /* of the whole storage, once the function has written it */
    uint64_t version;
    Weight *weights;
    bool was_read;
} Contents;

static Contents *find_contents(const Recording *self, const Array *array) {
    return names_find(&self->storages, NUMBER_TEXT(array->storage->serial));
}

static Contents *contents_of(Recording *self, const Array *array) {
    Contents *contents = find_contents(self, array);
    if (contents != NULL) {
        return contents;
    }
    contents = model_allocate(self->model, 1, sizeof *contents);
    const char *key = model_format(self->model, "%s", NUMBER_TEXT(array->storage->serial));
    return names_set(self->model, &self->storages, key, contents) ? contents : NULL;
}

static bool is_outside(const Recording *self, const Array *array) {
    return array->storage->serial < self->first_serial;
}

static Weight *add_weight(Recording *self, Contents *contents, Array *array, const char *name) {
    Weight weight = {model_keep(self->model, array_retain(array)), name, NULL, contents->weights};
    Weight *copy = weight.array != NULL ? model_copy(self->model, &weight, 1, sizeof weight) : NULL;
    contents->weights = copy != NULL ? copy : contents->weights;
    return copy;
}

/* Of two names for one array, the first is found first. */
bool storages_name(Recording *self, const Dict *parameters) {
    for (size_t item = parameters != NULL ? parameters->count : 0; item-- > 0;) {
        const DictEntry *entry = parameters->entries[item];
        Contents *contents = contents_of(self, entry->array);
        const char *name = contents != NULL ? model_format(self->model, "%s", entry->name) : NULL;
        if (name == NULL || add_weight(self, contents, entry->array, name) == NULL) {
            return false;
        }
    }
    return true;
}

static bool holds(const Weight *weight, const Array *array) {
    const Layout *own = &weight->array->layout;
    Range whole = layout_range(own);
    Range part = layout_range(&array->layout);
    return layout_equal(own, &array->layout) ||
           (layout_is_dense(own) && part.first >= whole.first && part.end <= whole.end);
}

static Value *read_weight(Recording *self, Contents *contents, Array *array) {
    Weight *weight = contents->weights;
    while (weight != NULL && !holds(weight, array)) {
        weight = weight->next;
    }
    weight = weight != NULL ? weight : add_weight(self, contents, array, NULL);
    if (weight == NULL) {
        return NULL;
    }
    if (weight->value == NULL) {
        Value *value = value_create(self->model, weight->name != NULL ? weight->name : "");
        if (value == NULL) {
            return NULL;
        }
        value->on_device = array_retain(weight->array);
        value->dtype = array_dtype(array);
        weight->value = shaped(value, array_shape(weight->array));
    }
    contents->was_read = true;
    Layout within = array->layout;
    within.offset -= weight->array->layout.offset;
    return layout_equal(&weight->array->layout, &array->layout)
               ? weight->value
               : emit_view(self->model, weight->value, &within);
}

static bool check_current(const Contents *contents, const Array *array) {
    return (contents->value != NULL && contents->version == array->storage->version) ||
           FAIL(ND_ERROR_STATE,
                "an array comes from something that has no ONNX form, such as a factorisation, a "
                "kernel of your own or a file");
}

Value *storages_read(Recording *self, Array *array) {
    if (array_is_quantised(array)) {
        return REFUSE(ND_ERROR_DTYPE, "%s has no ONNX form; nd_dequantize the weight first",
                      nd_dtype_name(array_dtype(array)));
    }
    /* An operator may keep more of a scalar's digits than the dtype has. */
    if (array->storage->is_number && array_is_constant(array)) {
        NDDType dtype = array_dtype(array);
        const Ingredient *fill = &array->storage->recipe.ingredients[0];
        Value *number =
            emit_scalar(self->model, scalar_to_number(dtype, fill->constant), dtype_widened(dtype));
        return emit_expand(self->model, number, array_shape(array));
    }
    if (array_size(array) == 0) {
        return emit_literal(self->model, array);
    }
    Contents *contents = contents_of(self, array);
    if (contents != NULL && contents->value == NULL && is_outside(self, array)) {
        return read_weight(self, contents, array);
    }
    return contents != NULL && check_current(contents, array)
               ? emit_view(self->model, contents->value, &array->layout)
               : NULL;
}

bool storages_follow_inputs(const Recording *self, const Array *array) {
    const Contents *contents = find_contents(self, array);
    if (contents == NULL || contents->value == NULL) {
        return !is_outside(self, array) && !array_is_constant(array) && array_size(array) > 0;
    }
    return contents->value->follows_inputs || contents->version != array->storage->version;
}

static bool is_whole(const Array *array) {
    return layout_is_dense(&array->layout) && array_size(array) == array->storage->count;
}

/* An array from outside may serve as room for a result, but a model keeps nothing between runs. */
bool storages_prepare(Recording *self, const Array *out) {
    Contents *contents = contents_of(self, out);
    if (contents == NULL || array_size(out) == 0) {
        return contents != NULL;
    }
    if (contents->value == NULL && is_outside(self, out)) {
        return (is_whole(out) && !contents->was_read) ||
               FAIL(ND_ERROR_STATE,
                    "this changes an array that outlives the function, which has no "
                    "ONNX form; make it an input, and return its new value");
    }
    return is_whole(out) || check_current(contents, out);
}

bool storages_write(Recording *self, const Array *array, Value *value) {
    Contents *contents = value != NULL ? contents_of(self, array) : NULL;
    if (contents == NULL || array_size(array) == 0) {
        return contents != NULL;
    }
    if (!is_whole(array) && contents->value == NULL) {
        return check_current(contents, array);
    }
    contents->value =
        is_whole(array) ? value : emit_update(self->model, contents->value, &array->layout, value);
    contents->version = array->storage->version;
    return contents->value != NULL;
}
