/* Where the elements of a product's factors are. The structs are those of tiles/factor.h. All
 * arithmetic is unsigned, so that one comparison tests both ends of a range. */

typedef REAL Real;
typedef JOIN(REAL, 4) Real4;
typedef JOIN(REAL, 8) Real8;

typedef struct Divisor {
    uint value;
    uint multiplier;
    uint shift;
} Divisor;

typedef struct Axis {
    uint extent;
    Divisor middle;
    Divisor inner;
    uint outer_stride;
    uint middle_stride;
    uint inner_stride;
    uint down;
    uint across;
} Axis;

typedef struct Factor {
    uint offset;
    uint batch_stride;
    uint end;
    Axis fast;
    Axis slow;
    uint top;
    uint left;
    uint height;
    uint width;
} Factor;

/* What an index along one axis adds to an element's position and to its place in an image. */
typedef struct Spot {
    uint position;
    uint y;
    uint x;
} Spot;

#define DIVIDE(number, by) ((mul_hi(number, (by).multiplier) + (number)) >> (by).shift)

static inline Spot find_spot(const Axis *axis, uint index) {
    uint rest = DIVIDE(index, axis->inner);
    uint outer = DIVIDE(rest, axis->middle);
    uint inner = index - rest * axis->inner.value;
    uint middle = rest - outer * axis->middle.value;
    Spot spot;
    spot.position =
        outer * axis->outer_stride + middle * axis->middle_stride + inner * axis->inner_stride;
    spot.y = middle * axis->down;
    spot.x = inner * axis->across;
    return spot;
}

/* Eight elements from `position`, of which any past the first `count` are zeros. */
#define LOAD_UP_TO_8(Type, names, memory, position, count)                                         \
    ((count) >= 8 ? names(load8)(memory, position)                                                 \
                  : (Type)(LOAD_IF(names, memory, position, 0, count),                             \
                           LOAD_IF(names, memory, position, 1, count),                             \
                           LOAD_IF(names, memory, position, 2, count),                             \
                           LOAD_IF(names, memory, position, 3, count),                             \
                           LOAD_IF(names, memory, position, 4, count),                             \
                           LOAD_IF(names, memory, position, 5, count),                             \
                           LOAD_IF(names, memory, position, 6, count), 0))
#define LOAD_IF(names, memory, position, item, count)                                              \
    ((item) < (count) ? names(load)(memory, (position) + (item)) : 0)

#define SPREAD_8(place, step, values)                                                              \
    {                                                                                              \
        (place)[0] = (values).s0;                                                                  \
        (place)[1 * (step)] = (values).s1;                                                         \
        (place)[2 * (step)] = (values).s2;                                                         \
        (place)[3 * (step)] = (values).s3;                                                         \
        (place)[4 * (step)] = (values).s4;                                                         \
        (place)[5 * (step)] = (values).s5;                                                         \
        (place)[6 * (step)] = (values).s6;                                                         \
        (place)[7 * (step)] = (values).s7;                                                         \
    }

static inline Real sum_of_8(Real8 values) {
    Real4 halves = values.lo + values.hi;
    return (halves.x + halves.z) + (halves.y + halves.w);
}

#define UNROLLED(item, count) _Pragma("unroll") for (int item = 0; item < (count); item++)
