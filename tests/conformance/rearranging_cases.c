/* References for the operators that reshape, cut, join and repeat. Most cases give their result's
 * shape themselves, and the reference says only where each element comes from. */
#include "conformance/conformance.h"

static void same_order(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        result->values[item] = problem->inputs[0].values[item];
    }
}

#define REFERENCE(name)                                                                            \
    static bool name##_move(const Problem *problem, NDShape *at);                                  \
    static void name(const Problem *problem, Tensor *result) {                                     \
        rearrange(problem, result, name##_move, number_or(problem, "constant_value", 0));          \
    }                                                                                              \
    static bool name##_move(__attribute__((unused)) const Problem *problem,                        \
                            __attribute__((unused)) NDShape *at)

static const NDShape *source_shape(const Problem *problem) {
    return &problem->inputs[0].shape;
}

REFERENCE(in_place) {
    return true;
}

REFERENCE(swapped) {
    int64_t *first = &at->dims[axis_or(problem, "dim1", 0, at->ndim)];
    int64_t *second = &at->dims[axis_or(problem, "dim2", 0, at->ndim)];
    int64_t former = *first;
    *first = *second;
    *second = former;
    return true;
}

/* Axes (0, 1) go to places (3, 0). */
REFERENCE(moved) {
    *at = ND_SHAPE(at->dims[3], at->dims[0], at->dims[1], at->dims[2]);
    return true;
}

REFERENCE(from_depth) {
    int64_t block = at->dims[2] % 2 * 2 + at->dims[3] % 2;
    *at = ND_SHAPE(at->dims[0], block * source_shape(problem)->dims[1] / 4 + at->dims[1],
                   at->dims[2] / 2, at->dims[3] / 2);
    return true;
}

REFERENCE(from_space) {
    int64_t channels = source_shape(problem)->dims[1];
    int64_t block = at->dims[1] / channels;
    *at = ND_SHAPE(at->dims[0], at->dims[1] % channels, at->dims[2] * 2 + block / 2,
                   at->dims[3] * 2 + block % 2);
    return true;
}

REFERENCE(reversed) {
    NDShape axes = integers_of(problem, "axis");
    for (int item = 0; item < axes.ndim; item++) {
        int64_t axis = (axes.dims[item] + at->ndim) % at->ndim;
        at->dims[axis] = source_shape(problem)->dims[axis] - 1 - at->dims[axis];
    }
    return true;
}

/* [1:, 4:0:-2] */
REFERENCE(sliced) {
    at->dims[0] += 1;
    at->dims[1] = 4 - 2 * at->dims[1];
    return true;
}

/* The last axis, from element 2 on. */
REFERENCE(from_two) {
    at->dims[at->ndim - 1] += 2;
    return true;
}

REFERENCE(second_column) {
    shape_append(at, 1);
    return true;
}

REFERENCE(tiled) {
    const NDShape *shape = source_shape(problem);
    for (int axis = 0; axis < shape->ndim; axis++) {
        at->dims[at->ndim - shape->ndim + axis] %= shape->dims[axis];
    }
    return true;
}

REFERENCE(repeated) {
    at->dims[axis_or(problem, "axis", 0, at->ndim)] /= (int64_t)number_or(problem, "repeats", 1);
    *at =
        keyword(problem, "axis") != NULL ? *at : coordinates_of(source_shape(problem), at->dims[0]);
    return true;
}

REFERENCE(padded) {
    for (int axis = 0; axis < at->ndim; axis++) {
        int64_t last = source_shape(problem)->dims[axis] - 1;
        int64_t place = at->dims[axis] - integers_of(problem, "pad_width").dims[2 * (size_t)axis];
        if (says(problem, "mode", "edge")) {
            place = min_int64(max_int64(place, 0), last);
        } else if (says(problem, "mode", "reflect")) {
            place = last - llabs(last - llabs(place));
        } else if (place < 0 || place > last) {
            return false;
        }
        at->dims[axis] = place;
    }
    return true;
}

/* Of axes 2 and 0, one above the main one. */
REFERENCE(diagonal) {
    *at = ND_SHAPE(at->dims[1] + 1, at->dims[0], at->dims[1]);
    return true;
}

REFERENCE(below_diagonal) {
    bool is_on_it = at->dims[0] == at->dims[1] + 1;
    *at = ND_SHAPE(at->dims[1]);
    return is_on_it;
}

REFERENCE(triangle) {
    double beyond =
        (double)(at->dims[at->ndim - 1] - at->dims[at->ndim - 2]) - number_or(problem, "k", 0);
    return is_op(problem, "tril") ? beyond <= 0 : beyond >= 0;
}

static void stacked(const Problem *problem, Tensor *result) {
    int axis = axis_or(problem, "axis", 0, result->shape.ndim);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        NDShape within = shape_without_axis(&at, axis);
        result->values[item] = value_at(&problem->inputs[at.dims[axis]], &within);
    }
}

const Case rearranging_cases[] = {
    {"flatten", ANY_DTYPE, "2x3x4", ">2x12", same_order},
    {"flatten", ANY_DTYPE, "0d", ">1x1", same_order},
    {"flatten", ANY_DTYPE, "0x3x2", ">0x6", same_order},
    {"expand_dims", ANY_DTYPE, "2x3", "axis=-2 >2x1x3", same_order},
    {"expand_dims", ANY_DTYPE, "0d", "axis=0 >1", same_order},
    {"expand_dims", ANY_DTYPE, "0", "axis=1 >0x1", same_order},
    {"squeeze", ANY_DTYPE, "1x3x1x2", ">3x2", same_order},
    {"squeeze", ANY_DTYPE, "1x3x1", "axis=(-1) >1x3", same_order},
    {"squeeze", ANY_DTYPE, "1x1", ">1", same_order},
    {"squeeze", ANY_DTYPE, "0d", "", same_order},
    {"squeeze", ANY_DTYPE, "0x1", ">0", same_order},
    {"squeeze", ANY_DTYPE, "2x1", "axis=(0)", refused},
    {"reshape_like", ANY_DTYPE, "2x6 3x4:index2", ">3x4", same_order},
    {"reshape_like", ANY_DTYPE, "2x6 5x3x2:index2", "lhs_begin=-1 rhs_begin=1 >2x3x2", same_order},
    {"reshape_like", ANY_DTYPE, "0d 1x1:index2", ">1x1", same_order},
    {"reshape_like", ANY_DTYPE, "0x2 3x0:index2", ">3x0", same_order},
    {"reshape_like", ANY_DTYPE, "4 3:index2", "", refused},
    {"swapaxes", ANY_DTYPE, "2x3x4", "dim1=0 dim2=-1 >4x3x2", swapped},
    {"swapaxes", ANY_DTYPE, "0x2", "dim2=1 >2x0", swapped},
    {"swapaxes", ANY_DTYPE, "0d", "", refused},
    {"moveaxis", ANY_DTYPE, "2x3x4x5", "source=(0,1) destination=(-1,0) >3x4x5x2", moved},
    {"moveaxis", ANY_DTYPE, "0x3", "source=(0) destination=(1) >3x0", same_order},
    {"moveaxis", ANY_DTYPE, "0d", "source=() destination=()", same_order},
    {"depth_to_space", ANY_DTYPE, "2x8x2x3", "block_size=2 >2x2x4x6", from_depth},
    {"depth_to_space", ANY_DTYPE, "0x4x1x1", "block_size=2 >0x1x2x2", from_depth},
    {"depth_to_space", ANY_DTYPE, "0d", "block_size=1", refused},
    {"space_to_depth", ANY_DTYPE, "2x2x4x6", "block_size=2 >2x8x2x3", from_space},
    {"space_to_depth", ANY_DTYPE, "0x1x2x2", "block_size=2 >0x4x1x1", from_space},
    {"space_to_depth", ANY_DTYPE, "0d", "block_size=1", refused},
    {"reverse", ANY_DTYPE, "2x3x4", "axis=(0,-1)", reversed},
    {"reverse", ANY_DTYPE, "0x3", "axis=(0)", reversed},
    {"reverse", ANY_DTYPE, "0d", "axis=()", reversed},
    {"slice", ANY_DTYPE, "3x5x2", "begin=(1,4) end=(None,0) step=(None,-2) >2x2x2", sliced},
    {"slice", ANY_DTYPE, "0x3", "begin=(0) end=(2)", in_place},
    {"slice", ANY_DTYPE, "0d", "begin=() end=()", in_place},
    {"slice_axis", ANY_DTYPE, "3x6", "axis=-1 begin=2 end=-1 >3x3", from_two},
    {"slice_axis", ANY_DTYPE, "0x6", "axis=1 begin=2 >0x4", from_two},
    {"slice_axis", ANY_DTYPE, "0d", "axis=0 begin=0", refused},
    {"slice_like", ANY_DTYPE, "3x5 2x3:index2", ">2x3", in_place},
    {"slice_like", ANY_DTYPE, "3x5 7x2x9:index2", "axes=(-1) >3x2", in_place},
    {"slice_like", ANY_DTYPE, "3 0:index2", ">0", in_place},
    {"slice_like", ANY_DTYPE, "0d 0d:index2", "", in_place},
    {"diag", ANY_DTYPE, "4x2x5", "k=1 axis1=-1 axis2=0 >2x3", diagonal},
    {"diag", ANY_DTYPE, "3", "k=-1 >4x4", below_diagonal},
    {"diag", ANY_DTYPE, "2x3", "k=9 >0", in_place},
    {"diag", ANY_DTYPE, "0", ">0x0", in_place},
    {"diag", ANY_DTYPE, "0d", "", refused},
    {"tril", ANY_DTYPE, "2x3x4", "k=1", triangle},
    {"tril", ANY_DTYPE, "0x2", "", triangle},
    {"tril", ANY_DTYPE, "0d", "", refused},
    {"triu", ANY_DTYPE, "2x4x3", "k=-1", triangle},
    {"triu", ANY_DTYPE, "0x2", "", triangle},
    {"triu", ANY_DTYPE, "0d", "", refused},
    {"broadcast_axis", ANY_DTYPE, "1x3x1", "axis=(0,-1) size=(2,4) >2x3x4", in_place},
    {"broadcast_axis", ANY_DTYPE, "0x1", "axis=1 size=2 >0x2", in_place},
    {"broadcast_axis", ANY_DTYPE, "0d", "", in_place},
    {"broadcast_axis", ANY_DTYPE, "2", "axis=0 size=4", refused},
    {"broadcast_like", ANY_DTYPE, "3x1 2x3x4:index2", ">2x3x4", in_place},
    {"broadcast_like", ANY_DTYPE, "3x1 5x2:index2", "lhs_axes=(1) rhs_axes=(0) >3x5", in_place},
    {"broadcast_like", ANY_DTYPE, "0d 0x2:index2", ">0x2", in_place},
    {"tile", ANY_DTYPE, "2x3", "reps=(2,1,2) >2x2x6", tiled},
    {"tile", ANY_DTYPE, "2x3", "reps=(2) >2x6", tiled},
    {"tile", ANY_DTYPE, "0d", "reps=(3) >3", tiled},
    {"tile", ANY_DTYPE, "0x2", "reps=(2,2) >0x4", tiled},
    {"repeat", ANY_DTYPE, "2x3x2", "repeats=3 axis=1 >2x9x2", repeated},
    {"repeat", ANY_DTYPE, "2x3", "repeats=2 >12", repeated},
    {"repeat", ANY_DTYPE, "0d", "repeats=2 >2", repeated},
    {"repeat", ANY_DTYPE, "0x2", "repeats=2 axis=-1 >0x4", repeated},
    {"pad", ANY_DTYPE, "2x3", "pad_width=(1,0,2,3) constant_value=1 >3x8", padded},
    {"pad", ANY_DTYPE, "2x3", "pad_width=(3,1,0,2) mode=edge >6x5", padded},
    {"pad", ANY_DTYPE, "3x4", "pad_width=(2,1,3,2) mode=reflect >6x9", padded},
    {"pad", ANY_DTYPE, "0x2", "pad_width=(1,1,0,0) >2x2", padded},
    {"pad", ANY_DTYPE, "0d", "pad_width=()", padded},
    {"pad", ANY_DTYPE, "3", "pad_width=(3,0) mode=reflect", refused},
    {"stack", ANY_DTYPE, "2x3 2x3 2x3", "axis=-2 >2x3x3", stacked},
    {"stack", ANY_DTYPE, "0d 0d", ">2", stacked},
    {"stack", ANY_DTYPE, "0x2 0x2", ">2x0x2", stacked},
    {"stack", ANY_DTYPE, "2 3", "", refused},
    {"split", ANY_DTYPE, "3x6", "num_outputs=3 #1 >3x2", from_two},
    {"split", ANY_DTYPE, "3x2", "num_outputs=2 squeeze_axis=True #1 >3", second_column},
    {"split", ANY_DTYPE, "0x4", "num_outputs=2 #0 >0x2", in_place},
    {"split", ANY_DTYPE, "0d", "num_outputs=1 #0", refused},
    {"split", ANY_DTYPE, "2x5", "num_outputs=2 #0", refused},
    {"split_v2", ANY_DTYPE, "3x7", "indices_or_sections=(2,5) axis=1 #1 >3x3", from_two},
    {"split_v2", ANY_DTYPE, "4", "indices_or_sections=2 #1 >2", from_two},
    {"split_v2", ANY_DTYPE, "0x2", "indices_or_sections=(1) #1", in_place},
    {"split_v2", ANY_DTYPE, "0d", "indices_or_sections=1 #0", refused},
    {NULL},
};
