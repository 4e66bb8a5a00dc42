/* Pooling and unfolding, with a work-item for each output element. The transpose gathers from the
 * windows that cover its element, so it needs no atomics. BY_PLANES, on a serial device, a
 * work-item takes a whole plane. */

/* The order of WindowMode. */
#define FIND 0
#define CHOSEN 1
#define SUM 2
#define EACH 3

#if !TRANSPOSED

#if MODE == FIND
typedef int Result;
#else
typedef Real Result;
#endif

static inline Result pool(__global const Real *image, const Layout *from, Window window, int row,
                          int column) {
    Sum total = sum_of(0);
    Real value = 0;
    int chosen = -1;
    for (int down = 0; down < window.down.size; down++) {
        int y = tap_coordinate(window.down, row, down);
        for (int across = 0; across < window.across.size; across++) {
            int position = position_in(from, y, tap_coordinate(window.across, column, across));
            Real element = load_or_zero(image, position);
            if (MODE == SUM) {
                total = sum_add_nth(total, element, down * window.across.size + across);
            } else if (position >= 0 && (chosen < 0 || (!(element <= value) && !isnan(value)))) {
                value = element;
                chosen = position;
            }
        }
    }
    return MODE == FIND ? (Result)chosen : (Result)sum_value(total);
}

/* Makes the element with this number, which is at this row and column of this plane. */
#define MAKE_RESULT(element, channel, row, column)                                                 \
    results[to.offset + (element)] = result_at(                                                    \
        image, &from, argmaxes + argmax_layout.offset + (MODE == CHOSEN ? (element) : 0), window,  \
        channel, row, column)

static inline Result result_at(__global const Real *image, const Layout *from,
                               __global const int *position, Window window, long channel, int row,
                               int column) {
    int taps = MODE == EACH ? window.down.size * window.across.size : 1;
    image += from->offset + channel / taps * plane_size(from);
#if MODE == CHOSEN
    return load_or_zero(image, *position);
#elif MODE == EACH
    int tap = channel % taps;
    int y = tap_coordinate(window.down, row, tap / window.across.size);
    int x = tap_coordinate(window.across, column, tap % window.across.size);
    return load_or_zero(image, position_in(from, y, x));
#else
    return pool(image, from, window, row, column);
#endif
}

__kernel void run(__global const Real *image, Layout from, __global const int *argmaxes,
                  Layout argmax_layout, __global Result *results, Layout to, Window window) {
#if BY_PLANES
    long channel = get_global_id(0);
    for (int row = 0; row < to.dims[2]; row++) {
        for (int column = 0; column < to.dims[3]; column++) {
            MAKE_RESULT((channel * to.dims[2] + row) * to.dims[3] + column, channel, row, column);
        }
    }
#else
    long element = get_global_id(0);
    long channel = element / plane_size(&to);
    int number = element - channel * plane_size(&to);
    if (channel < to.dims[0] * to.dims[1]) {
        MAKE_RESULT(element, channel, number / (int)to.dims[3], number % (int)to.dims[3]);
    }
#endif
}

#elif BY_PLANES

__kernel void run(__global const Real *results, Layout from, __global const int *argmaxes,
                  Layout argmax_layout, __global Real *image, Layout to, Window window) {
    long channel = get_global_id(0);
    image += to.offset + channel * plane_size(&to);
    for (int position = 0; position < plane_size(&to); position++) {
        image[position] = 0;
    }
    int taps = MODE == CHOSEN ? 1 : window.down.size * window.across.size;
    for (int tap = 0; tap < taps; tap++) {
        long result = (MODE == EACH ? channel * taps + tap : channel) * plane_size(&from);
        for (int row = 0; row < from.dims[2]; row++) {
            int y = tap_coordinate(window.down, row, tap / window.across.size);
            for (int column = 0; column < from.dims[3]; column++, result++) {
                int x = tap_coordinate(window.across, column, tap % window.across.size);
                int position = MODE == CHOSEN ? argmaxes[argmax_layout.offset + result]
                                              : position_in(&to, y, x);
                if (position >= 0) {
                    image[position] += results[from.offset + result];
                }
            }
        }
    }
}

#else

/* The first and the last window whose span covers the coordinate. */
static inline int2 windows_over(Slide slide, int coordinate, int count) {
    int padded = coordinate + slide.pad;
    int earliest = max(padded - (slide.size - 1) * slide.dilate, 0);
    return (int2)((earliest + slide.stride - 1) / slide.stride,
                  min(padded / slide.stride, count - 1));
}

/* Which tap of such a window is at the coordinate, or -1. */
static inline int tap_at(Slide slide, int window, int coordinate) {
    int distance = coordinate - tap_coordinate(slide, window, 0);
    return distance % slide.dilate == 0 ? distance / slide.dilate : -1;
}

__kernel void run(__global const Real *results, Layout from, __global const int *argmaxes,
                  Layout argmax_layout, __global Real *image, Layout to, Window window) {
    long element = get_global_id(0);
    long channel = element / plane_size(&to);
    if (channel >= to.dims[0] * to.dims[1]) {
        return;
    }
    int position = element - channel * plane_size(&to);
    int y = position / (int)to.dims[3];
    int x = position % (int)to.dims[3];
    int taps = MODE == EACH ? window.down.size * window.across.size : 1;
    int2 rows = windows_over(window.down, y, from.dims[2]);
    int2 columns = windows_over(window.across, x, from.dims[3]);
    Sum total = sum_of(0);
    int terms = 0;
    for (int row = rows.x; row <= rows.y; row++) {
        for (int column = columns.x; column <= columns.y; column++) {
            int down = tap_at(window.down, row, y);
            int across = tap_at(window.across, column, x);
            int tap = MODE == EACH ? down * window.across.size + across : 0;
            long result = (channel * taps + tap) * plane_size(&from) + row * from.dims[3] + column;
            if (MODE == CHOSEN ? argmaxes[argmax_layout.offset + result] == position
                               : down >= 0 && across >= 0) {
                total = sum_add_nth(total, results[from.offset + result], terms++);
            }
        }
    }
    image[to.offset + element] = sum_value(total);
}

#endif
