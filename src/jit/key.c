/* Describing a call by the thread's modes, its inputs' forms, and the user's bytes. */
#include "autograd/tape.h"
#include "base/memory.h"
#include "jit/jit.h"
#include <ndarray/context.h>

enum {
    MODE_WORDS = 4,
    WORDS_PER_INPUT = 8 + 2 * ND_MAX_AXES
};

static size_t first_with_same_storage(const ArrayList *inputs, size_t position) {
    size_t first = 0;
    while (inputs->items[first]->storage != inputs->items[position]->storage) {
        first++;
    }
    return first;
}

/* Batches that are cut from one array share a plan. But a gradient covers a whole storage, and a
 * user's kernel takes an array as it is only if that starts its buffer. */
static int64_t place_of(const Array *input) {
    int64_t offset = input->layout.offset;
    bool may_move = tape_node_of(input) == NULL && array_size(input) < input->storage->count;
    return may_move && offset > 0 ? -1 : offset;
}

static int64_t *describe_input(int64_t *word, const ArrayList *inputs, size_t position) {
    const Array *input = inputs->items[position];
    const Layout *layout = &input->layout;
    const TapeNode *node = tape_node_of(input);
    size_t first = first_with_same_storage(inputs, position);
    *word++ = (intptr_t)array_device(input);
    *word++ = input->storage->count;
    *word++ = (int64_t)array_dtype(input) << 8 | (int64_t)(binding_state(input->storage) & 0xFF);
    *word++ = node != NULL ? 1 + (int64_t)node->kind : 0;
    *word++ = (int64_t)first;
    *word++ = layout->offset - inputs->items[first]->layout.offset;
    *word++ = place_of(input);
    *word++ = layout->shape.ndim;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        *word++ = layout->shape.dims[axis];
        *word++ = layout->strides[axis];
    }
    return word;
}

bool call_key_create(CallKey *key, const ArrayList *inputs, const void *user_data, size_t size) {
    size_t user_words = (size_t)divide_up((int64_t)size, sizeof(int64_t));
    key->words =
        allocate_zeroed(MODE_WORDS + inputs->count * WORDS_PER_INPUT + user_words, sizeof(int64_t));
    if (key->words == NULL) {
        return false;
    }
    int64_t *word = key->words;
    *word++ = caller->mode.training;
    *word++ = caller->autocast;
    *word++ = nd_default_context().type;
    *word++ = nd_default_context().id;
    for (size_t item = 0; item < inputs->count; item++) {
        word = describe_input(word, inputs, item);
    }
    if (size > 0) {
        memcpy(word, user_data, size);
    }
    key->count = (size_t)(word - key->words) + user_words;
    return true;
}
