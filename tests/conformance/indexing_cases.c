/* References for the operators that take indices. */
#include "conformance/conformance.h"

static int64_t index_in(const Problem *problem, int input, NDShape at) {
    return (int64_t)value_at(&problem->inputs[input], &at);
}

static int64_t by_mode(const Problem *problem, int64_t index, int axis) {
    int64_t extent = problem->inputs[0].shape.dims[axis];
    return says(problem, "mode", "wrap") ? index % extent : min_int64(index, extent - 1);
}

static bool take_move(const Problem *problem, NDShape *at) {
    const NDShape *shape = &problem->inputs[0].shape;
    int axis = axis_or(problem, "axis", 0, shape->ndim);
    int end = axis + problem->inputs[1].shape.ndim;
    NDShape within = {0};
    shape_extend(&within, at, axis, end);
    return shape_splice(at, axis, end,
                        &ND_SHAPE(by_mode(problem, index_in(problem, 1, within), axis)), at);
}

static void take(const Problem *problem, Tensor *result) {
    rearrange(problem, result, take_move, 0);
}

/* The indices have as many elements as the result. */
static void along(const Problem *problem, Tensor *result) {
    NDShape shape = problem->inputs[0].shape;
    int axis = axis_or(problem, "axis", -1, shape.ndim);
    shape.dims[axis] = is_op(problem, "pick") ? 1 : result->shape.dims[axis];
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&shape, item);
        at.dims[axis] = by_mode(problem, (int64_t)problem->inputs[1].values[item], axis);
        result->values[item] = value_at(&problem->inputs[0], &at);
    }
}

static void one_hot(const Problem *problem, Tensor *result) {
    int64_t depth = (int64_t)number_or(problem, "depth", 0);
    result->dtype = keyword(problem, "dtype") != NULL ? result->dtype : ND_FLOAT32;
    EACH_ELEMENT(item, result) {
        bool is_on = problem->inputs[0].values[item / depth] == (double)(item % depth);
        result->values[item] =
            is_on ? number_or(problem, "on_value", 1) : number_or(problem, "off_value", 0);
    }
}

/* Says which element of `whole` each element of a selection is. */
typedef int64_t (*Chooser)(const Problem *problem, const NDShape *whole, const NDShape *at);

/* Indices of shape (2, points). */
static int64_t by_coordinates(const Problem *problem, const NDShape *whole, const NDShape *at) {
    NDShape from = ND_SHAPE(index_in(problem, 1, ND_SHAPE(0, at->dims[0])),
                            index_in(problem, 1, ND_SHAPE(1, at->dims[0])));
    shape_extend(&from, at, 1, at->ndim);
    return element_at(whole, &from);
}

/* [::-1, rows, columns], where the last two inputs broadcast. */
static int64_t by_neighbours(const Problem *problem, const NDShape *whole, const NDShape *at) {
    int last = problem->input_count - 1;
    return element_at(whole,
                      &ND_SHAPE(whole->dims[0] - 1 - at->dims[0], index_in(problem, last - 1, *at),
                                index_in(problem, last, *at)));
}

/* [1, :, positions], whose chosen axis goes first. */
static int64_t by_strangers(const Problem *problem, const NDShape *whole, const NDShape *at) {
    return element_at(
        whole, &ND_SHAPE(1, at->dims[1],
                         index_in(problem, problem->input_count - 1, ND_SHAPE(at->dims[0]))));
}

static int64_t count_set(const Tensor *mask, int64_t end) {
    int64_t count = 0;
    for (int64_t item = 0; item < end; item++) {
        count += mask->values[item] != 0;
    }
    return count;
}

/* [mask], where the mask covers two of three axes. */
static int64_t by_mask(const Problem *problem, const NDShape *whole, const NDShape *at) {
    int64_t item = 0;
    while (count_set(&problem->inputs[problem->input_count - 1], item + 1) <= at->dims[0]) {
        item++;
    }
    return item * whole->dims[2] + at->dims[1];
}

static void read_selection(const Problem *problem, Tensor *result, Chooser chooser) {
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] =
            problem->inputs[0].values[chooser(problem, &problem->inputs[0].shape, &at)];
    }
}

static void write_selection(const Problem *problem, Tensor *result, Chooser chooser,
                            NDShape selection) {
    bool is_update = is_op(problem, "index_update");
    EACH_ELEMENT(item, result) {
        result->values[item] = is_update ? problem->inputs[0].values[item] : 0;
    }
    for (int64_t item = 0; item < shape_size(&selection); item++) {
        NDShape at = coordinates_of(&selection, item);
        double *place = &result->values[chooser(problem, &result->shape, &at)];
        *place = *place * number_or(problem, "accumulate", false) +
                 value_at(&problem->inputs[is_update ? 1 : 0], &at);
    }
}

static void gather_nd(const Problem *problem, Tensor *result) {
    read_selection(problem, result, by_coordinates);
}

static void scatter_nd(const Problem *problem, Tensor *result) {
    write_selection(problem, result, by_coordinates, problem->inputs[0].shape);
}

static NDShape masked_shape(const Problem *problem) {
    const Tensor *mask = &problem->inputs[problem->input_count - 1];
    return ND_SHAPE(count_set(mask, shape_size(&mask->shape)), problem->inputs[0].shape.dims[2]);
}

#define SELECTION(name, selected)                                                                  \
    static void read_##name(const Problem *problem, Tensor *result) {                              \
        result->shape = selected;                                                                  \
        read_selection(problem, result, by_##name);                                                \
    }                                                                                              \
    static void write_##name(const Problem *problem, Tensor *result) {                             \
        write_selection(problem, result, by_##name, selected);                                     \
    }

SELECTION(neighbours, ND_SHAPE(2, 4, 3))
SELECTION(strangers, ND_SHAPE(5, 3))
SELECTION(mask, masked_shape(problem))

static void replaced(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        result->values[item] =
            problem->inputs[1].values[0] +
            number_or(problem, "accumulate", false) * problem->inputs[0].values[item];
    }
}

/* For coordinates in shape (5, 4). */
static void ravel(const Problem *problem, Tensor *result) {
    const double *values = problem->inputs[0].values;
    EACH_ELEMENT(item, result) {
        result->values[item] = values[item] * 4 + values[item + shape_size(&result->shape)];
    }
}

static void unravel(const Problem *problem, Tensor *result) {
    int64_t count = shape_size(&problem->inputs[0].shape);
    EACH_ELEMENT(item, result) {
        double number = problem->inputs[0].values[item % count];
        result->values[item] = item < count ? floor(number / 4) : fmod(number, 4);
    }
}

const Case indexing_cases[] = {
    {"take", ANY_DTYPE, "3x4x2 2x3:index6", "axis=1 mode=clip >3x2x3x2", take},
    {"take", ANY_DTYPE, "4x3 7:index9f", "mode=wrap >7x3", take},
    {"take", ANY_DTYPE, "4x3 0d:index4", "mode=raise >3", take},
    {"take", ANY_DTYPE, "4x3 0:index4", ">0x3", take},
    {"take", ANY_DTYPE, "0d 2:index1", "", refused},
    {"pick", ANY_DTYPE, "5x4 5:index6f", "mode=clip >5", along},
    {"pick", ANY_DTYPE, "2x4x3 2x3:index9", "axis=1 keepdims=True mode=wrap >2x1x3", along},
    {"pick", ANY_DTYPE, "4 0d:index4", ">1", along},
    {"pick", ANY_DTYPE, "0x4 0:index4", ">0", along},
    {"pick", ANY_DTYPE, "2x4 3:index4", "", refused},
    {"take_along_axis", ANY_DTYPE, "2x4x3 2x6x3:index4", "axis=1 >2x6x3", along},
    {"take_along_axis", ANY_DTYPE, "2x4 2x0:index4", "axis=-1 >2x0", along},
    {"take_along_axis", ANY_DTYPE, "0d 0d:index1", "axis=0", refused},
    {"one_hot", ANY_DTYPE, "2x3:below5", "depth=4 >2x3x4", one_hot},
    {"one_hot", ANY_DTYPE, "0d:below3", "depth=3 on_value=5 off_value=-1 dtype=int8 >3", one_hot},
    {"one_hot", ANY_DTYPE, "0:below3", "depth=3 >0x3", one_hot},
    {"gather_nd", ANY_DTYPE, "3x4x2 2x7:index3", ">7x2", gather_nd},
    {"gather_nd", ANY_DTYPE, "3x4 2x0:index3f", ">0", gather_nd},
    {"gather_nd", ANY_DTYPE, "3x4 0d:index3", "", refused},
    {"scatter_nd", ANY_DTYPE, "9x2 2x9:index3", "shape=(3,4,2) >3x4x2", scatter_nd},
    {"scatter_nd", ANY_DTYPE, "0 2x0:index3f", "shape=(3,3) >3x3", scatter_nd},
    {"scatter_nd", ANY_DTYPE, "0d 2x2:index3", "shape=(3,3)", refused},
    {"ravel_multi_index", NUMBERS, "2x6:below4", "shape=(5,4) >6", ravel},
    {"ravel_multi_index", NUMBERS, "2x0:below4", "shape=(-1,4) >0", ravel},
    {"ravel_multi_index", NUMBERS, "0d:below4", "shape=(5,4)", refused},
    {"unravel_index", NUMBERS, "2x3:below20", "shape=(5,4) >2x2x3", unravel},
    {"unravel_index", NUMBERS, "0d:below20", "shape=(-1,4) >2", unravel},
    {"unravel_index", NUMBERS, "0:below20", "shape=(5,4) >2x0", unravel},
    {"index", ANY_DTYPE, "2x3x4 4x1:index3 3:index4f", "key=::-1,@1,@2", read_neighbours},
    {"index", ANY_DTYPE, "2x3x4 5:index4", "key=1,:,@1", read_strangers},
    {"index", ANY_DTYPE, "3x4x2 3x4:index2f", "key=mask@1", read_mask},
    {"index_update", ANY_DTYPE, "2x3x4 4x3 4x1:index3 3:index4", "key=::-1,@2,@3",
     write_neighbours},
    {"index_update", ANY_DTYPE, "2x3x4 2x4x3 4x1:index3 3:index4", "key=::-1,@2,@3 accumulate=True",
     write_neighbours},
    {"index_update", ANY_DTYPE, "2x3x4 5x3 5:index4", "key=1,:,@2", write_strangers},
    {"index_update", ANY_DTYPE, "3x4x2 2 3x4:index2", "key=mask@2", write_mask},
    {"index_update", ANY_DTYPE, "0x4x2 0d 0x4:index2", "key=mask@2", write_mask},
    {"index_update", ANY_DTYPE, "3x2 0d", "key=::-1 accumulate=True", replaced},
    {"index_update", ANY_DTYPE, "0d 0d", "key=...", replaced},
    {NULL},
};
