/* Deciding what is deferred, and keeping recipes within bounds. */
#include "ndarray/fusion/recipe.h"

#include "base/settings.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/fusion.h"
#include "ndarray/fusion/immediate.h"

enum {
    /* Leaves room for the conversions round the last instruction. */
    LONGEST_RECIPE = PROGRAM_MOST_INSTRUCTIONS - 16,
    /* OpenCL promises only 1024 bytes of arguments, and each operand brings a stride per axis. */
    MOST_AXES_FOR_ALL_LEAVES = 4,
    /* A recipe may keep this many times its own size alive, and this many elements besides. */
    KEPT_FACTOR = 8,
    KEPT_ALLOWANCE = 1 << 18,
};

static bool keeps_too_much(int64_t kept_elements, const NDShape *shape) {
    return (kept_elements - KEPT_ALLOWANCE) / KEPT_FACTOR > shape_size(shape);
}

static bool fits_one_program(const RecipeSize *size, const NDShape *shape) {
    int most_leaves = PROGRAM_MOST_INPUTS / (shape->ndim > MOST_AXES_FOR_ALL_LEAVES ? 2 : 1);
    return size->length <= LONGEST_RECIPE && size->leaves <= most_leaves;
}

static RecipeSize operand_size(Array *operand, const NDShape *shape) {
    const Array *source = array_source(operand);
    if (fusion_can_absorb(source, shape)) {
        return source->storage->recipe.size;
    }
    return (RecipeSize){1, 1, 0, array_is_constant(source) ? 0 : source->storage->count};
}

/* Also finds the operand whose computing would shorten the program most. */
static RecipeSize measure(const Formula *formula, const NDShape *shape, NDDType dtype,
                          Array **longest) {
    RecipeSize total = {.length = 1 + program_conversion_length(formula->dtype, dtype),
                        .cost = opcode_cost(formula->opcode)};
    int longest_length = 0;
    for (int item = 0; formula_has(formula, item); item++) {
        Array *operand = formula->operands[item];
        RecipeSize size = operand_size(operand, shape);
        total.length += fusion_conversion_length(formula, item);
        if (item > 0 && operand == formula->operands[0] && !array_is_constant(operand)) {
            continue;
        }
        total.length += size.length;
        total.leaves += size.leaves;
        total.cost += size.cost;
        total.kept_elements += size.kept_elements;
        if (size.length > longest_length) {
            longest_length = size.length;
            *longest = operand;
        }
    }
    return total;
}

/* Computes the operands that cannot be absorbed, then as many more as the bounds demand. */
static bool prepare_operands(const Formula *formula, const NDShape *shape, NDDType dtype,
                             RecipeSize *size) {
    for (int item = 0; formula_has(formula, item); item++) {
        Array *source = array_source(formula->operands[item]);
        if (!array_is_constant(source) && !fusion_can_absorb(source, shape) &&
            !storage_compute(source->storage)) {
            return false;
        }
    }
    Array *longest = NULL;
    for (;;) {
        *size = measure(formula, shape, dtype, &longest);
        if (fits_one_program(size, shape) || longest == NULL) {
            return true;
        }
        if (!storage_compute(longest->storage)) {
            return false;
        }
    }
}

static bool take_ingredient(Ingredient *ingredient, Array *operand) {
    const Array *source = array_source(operand);
    if (array_is_constant(source)) {
        *ingredient = source->storage->recipe.ingredients[0];
        return true;
    }
    *ingredient = (Ingredient){array_hold(source, HELD_BY_RECIPE), array_dtype(source), {0}};
    return ingredient->held != NULL;
}

static bool take_ingredients(Recipe *recipe, const Formula *formula) {
    recipe->opcode = formula->opcode;
    recipe->dtype = formula->dtype;
    for (int item = 0; formula_has(formula, item); item++) {
        if (!take_ingredient(&recipe->ingredients[item], formula->operands[item])) {
            return false;
        }
    }
    return true;
}

static bool reads_shared_memory(const Formula *formula) {
    bool reads = false;
    for (int item = 0; formula_has(formula, item); item++) {
        reads = reads || array_is_shared(formula->operands[item]);
    }
    return reads;
}

static bool defer(Array *result, const Formula *formula, Immediacy outcome) {
    if (reads_shared_memory(formula)) {
        return array_compute_into(result, formula);
    }
    const NDShape *shape = array_shape(result);
    NDDType dtype = array_dtype(result);
    RecipeSize size;
    if (!prepare_operands(formula, shape, dtype, &size)) {
        return false;
    }
    Recipe *recipe = storage_begin_recipe(result->storage, RECIPE_INSTRUCTION, shape);
    recipe->size = size;
    if (!take_ingredients(recipe, formula)) {
        return false;
    }
    bool may_wait = outcome == IMMEDIATE_UNSUITED && settings()->fusion &&
                    !keeps_too_much(recipe->size.kept_elements, shape);
    return may_wait || storage_compute(result->storage);
}

Array *array_defer(const Formula *formula, const NDShape *shape, NDDType dtype) {
    Array *result = array_create(shape, dtype, array_device(formula->operands[0]));
    Immediacy outcome = result != NULL ? immediate_compute(result, formula) : IMMEDIATE_FAILED;
    if (outcome == IMMEDIATE_DONE ||
        (outcome != IMMEDIATE_FAILED && defer(result, formula, outcome))) {
        return result;
    }
    array_release(result);
    return NULL;
}

/* An operand that the target overlaps in any way but element for element is held meanwhile, so that
 * the write preserves it as it would any other held value. */
static Array *hold_if_overwritten(Array *operand, const Array *target) {
    const Array *source = array_source(operand);
    bool is_in_place =
        source->storage == target->storage && layout_equal(&source->layout, &target->layout);
    bool is_overwritten =
        arrays_overlap(source, target) && !array_is_constant(source) && !is_in_place;
    return is_overwritten ? array_hold(source, HELD_BY_RECIPE) : array_retain(operand);
}

static bool compute_in_one_pass(Array *target, const Formula *formula) {
    Fusion fusion;
    fusion_begin(&fusion, array_shape(target));
    Register arguments[MOST_ARGUMENTS] = {0};
    for (int item = 0; formula_has(formula, item); item++) {
        arguments[item] = fusion_absorb(&fusion, formula->operands[item]);
    }
    Register result = fusion_apply(&fusion, formula->opcode, formula->dtype, arguments);
    fusion_store(&fusion, write_to(target, WRITE_VALUES), result);
    return fusion_run(&fusion, NULL, NULL);
}

bool array_compute_into(Array *target, const Formula *formula) {
    /* Whatever must be computed is computed now, since that drops recipes which a fusion borrows.
     */
    RecipeSize size;
    bool is_partial = array_size(target) != target->storage->count;
    if ((is_partial && !storage_compute(target->storage)) ||
        !prepare_operands(formula, array_shape(target), array_dtype(target), &size)) {
        return false;
    }
    Formula safe = {formula->opcode, formula->dtype, {NULL}};
    bool ready = true;
    for (int item = 0; formula_has(formula, item) && ready; item++) {
        safe.operands[item] = hold_if_overwritten(formula->operands[item], target);
        ready = safe.operands[item] != NULL;
    }
    bool computed = ready && compute_in_one_pass(target, &safe);
    for (int item = 0; item < MOST_ARGUMENTS; item++) {
        array_release(safe.operands[item]);
    }
    return computed;
}

/* A chain is charged to its last operator, not to whatever needed it. */
static bool compute_for_its_origin(Storage *storage) {
    Origin former = profile_charge_to(storage->recipe.origin);
    bool computed = fusion_compute_recipe(storage);
    profile_charge_to(former);
    return computed;
}

static bool compute_uncaptured(Storage *storage) {
    UNCAPTURED;
    return storage_compute(storage);
}

/* An alias of all of a storage that nothing else refers to needs no copy. */
static bool take_over_source(Storage *storage) {
    const Array *held = storage->recipe.ingredients[0].held;
    Storage *source = held->storage;
    bool is_spare = source->references == 1 && held->references == 1 && source->buffer != NULL &&
                    source->count == storage->count && layout_is_dense(&held->layout) &&
                    !is_from_outside(source->maker);
    if (is_spare) {
        storage->buffer = source->buffer;
        source->buffer = NULL;
        storage_drop_recipe(storage);
    }
    return is_spare;
}

bool storage_compute(Storage *storage) {
    if (storage->buffer != NULL || storage_is_stack(storage)) {
        return true;
    }
    if (is_from_outside(storage->maker)) {
        return compute_uncaptured(storage);
    }
    if (storage->recipe.kind == RECIPE_ALIAS && take_over_source(storage)) {
        return true;
    }
    if (storage->recipe.kind != RECIPE_NONE && storage->count > 0) {
        return profile_is_on() ? compute_for_its_origin(storage) : fusion_compute_recipe(storage);
    }
    size_t bytes = dtype_bytes(storage->dtype, storage->count);
    storage->buffer = pool_take(storage->device, bytes);
    if (storage->buffer != NULL) {
        capture_new_buffer(storage->buffer, bytes, false);
        storage_drop_recipe(storage);
    }
    return storage->buffer != NULL;
}

bool storage_compute_single(Storage *storage) {
    return storage_compute(storage) &&
           (!storage_is_stack(storage) ||
            FAIL(ND_ERROR_STATE, "this array has a value for each example of an nd_vmap, but just "
                                 "one is needed here; return it from the function first"));
}

Array *array_alias(Array *source, const Layout *layout) {
    if (!array_is_constant(source) && !storage_compute(source->storage)) {
        return NULL;
    }
    OWNED Array *view = array_view(source, layout);
    OWNED Array *result =
        view != NULL ? array_create(&layout->shape, array_dtype(source), array_device(source))
                     : NULL;
    if (result == NULL) {
        return NULL;
    }
    Recipe *recipe = storage_begin_recipe(
        result->storage, array_is_constant(source) ? RECIPE_CONSTANT : RECIPE_ALIAS,
        &layout->shape);
    if (!take_ingredient(&recipe->ingredients[0], view)) {
        return NULL;
    }
    bool may_wait =
        array_is_constant(source) || !keeps_too_much(source->storage->count, &layout->shape);
    return may_wait || storage_compute(result->storage) ? array_retain(result) : NULL;
}

Array *array_snapshot(Array *array) {
    Array *source = array_source(array);
    Array *snapshot = array_alias(source, &source->layout);
    if (snapshot != NULL) {
        snapshot->storage->truths = array->storage->truths;
    }
    return snapshot;
}

Array *array_copy(Array *array, NDDType dtype) {
    OWNED Array *copy = array_create(array_shape(array), dtype, array_device(array));
    Formula formula = {OP_COPY, array_dtype(array), {array}};
    return copy != NULL && array_compute_into(copy, &formula) ? array_retain(copy) : NULL;
}

Array *array_read_as(Array *array, const NDShape *shape) {
    const Array *source = array_source(array);
    Layout layout;
    if (layout_reshape(&source->layout, shape, &layout)) {
        return array_view(source, &layout);
    }
    OWNED Array *copy = array_copy(array, array_dtype(array));
    layout = layout_dense(shape);
    return copy != NULL ? array_view(copy, &layout) : NULL;
}

Array *array_read_around(Array *array, int axis) {
    NDShape shape = shape_around(array_shape(array), axis);
    return array_read_as(array, &shape);
}

Array *array_read_broadcast(Array *array, const NDShape *shape) {
    const Array *source = array_source(array);
    Layout layout = layout_broadcast(&source->layout, shape);
    return array_view(source, &layout);
}
