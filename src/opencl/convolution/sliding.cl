/* What convolution and pooling share. The structs are those of device/kernel.h. */

typedef REAL(value) Real;

typedef struct Slide {
    int size;
    int stride;
    int dilate;
    int pad;
} Slide;

typedef struct Window {
    Slide down;
    Slide across;
} Window;

static inline int tap_coordinate(Slide slide, int window, int tap) {
    return window * slide.stride + tap * slide.dilate - slide.pad;
}

/* Which coordinate of the input a tap joins to this one of the output; negative for none. */
static inline int source_coordinate(Slide slide, int coordinate, int tap) {
#if TRANSPOSED
    int distance = coordinate - tap_coordinate(slide, 0, tap);
    if (slide.stride == 1) {
        return distance;
    }
    return distance % slide.stride == 0 ? distance / slide.stride : -1;
#else
    return tap_coordinate(slide, coordinate, tap);
#endif
}

/* The place of (y, x) in a plane of the layout, or -1 outside it. */
static inline int position_in(const Layout *layout, int y, int x) {
    int width = layout->dims[3];
    return y >= 0 && y < (int)layout->dims[2] && x >= 0 && x < width ? y * width + x : -1;
}

static inline int plane_size(const Layout *layout) {
    return layout->dims[2] * layout->dims[3];
}

static inline Real load_or_zero(__global const Real *plane, int place) {
    return place >= 0 ? plane[place] : 0;
}

/* An entry of a filter: a channel and a tap. */
typedef struct Entry {
    long plane;
    int top;
    int left;
} Entry;

static inline Entry find_entry(const Layout *image, Window window, long number) {
    int taps = window.down.size * window.across.size;
    int tap = number % taps;
    Entry entry;
    entry.plane = number / taps * plane_size(image);
    entry.top = tap_coordinate(window.down, 0, tap / window.across.size);
    entry.left = tap_coordinate(window.across, 0, tap % window.across.size);
    return entry;
}

#define EACH_OF(item, count) _Pragma("unroll") for (int item = 0; item < (count); item++)
#define EACH_OF_FOUR(item) EACH_OF(item, 4)

#if USES_DOUBLE
typedef double8 Real8;
#else
typedef float8 Real8;
#endif

/* Past `count` elements, the last one repeats, so that nothing is read out of bounds. */
static inline Real8 load_eight(__global const Real *first, long step, int count) {
#define NTH(number) first[min(number, count - 1) * step]
    return (Real8)(NTH(0), NTH(1), NTH(2), NTH(3), NTH(4), NTH(5), NTH(6), NTH(7));
}

/* Spelled out, since an array with a varying index would leave the registers. */
static inline void store_eight(__global Real *first, long step, int count, Real8 values) {
#define STORE_NTH(number)                                                                          \
    if ((number) < count) {                                                                        \
        first[(number)*step] = values.s##number;                                                   \
    }
    STORE_NTH(0);
    STORE_NTH(1);
    STORE_NTH(2);
    STORE_NTH(3);
    STORE_NTH(4);
    STORE_NTH(5);
    STORE_NTH(6);
    STORE_NTH(7);
}

/* Eight sums of products. Where IS_DEEP, the run is moved into a compensated total every so often,
 * since a float32 sum of many thousand terms drifts. */
#define TERMS_PER_RUN 256
#define END_RUN(run, high, low)                                                                    \
    {                                                                                              \
        Real8 rest = 0;                                                                            \
        ADD_EXACTLY(Real8, high, rest, (run) + (low))                                              \
        (low) = isfinite(rest) ? rest : (Real8)0;                                                  \
        (run) = 0;                                                                                 \
    }
#define WHOLE_SUM(run, high, low) (IS_DEEP ? (high) + ((run) + (low)) : (run))
