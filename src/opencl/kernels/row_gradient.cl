/* The gradients of layer or RMS norm over dense rows, from the statistics that normalise.cl saved.
 * A work-group takes a strip of the rows. It finds their own gradients, and then, while they are
 * still in the cache, sums the gradients of gamma and beta over the strip. */

#if SERIAL
#define WIDTH 8
typedef float8 Pack;
#define TOTAL(pack) dot((pack).lo + (pack).hi, (float4)1)

static inline Pack load_pack(__global const float *place, long count) {
    if (count >= WIDTH) {
        return *(__global const float32_eight *)place;
    }
    float values[WIDTH];
    for (int item = 0; item < WIDTH; item++) {
        values[item] = item < count ? place[item] : 0;
    }
    return vload8(0, values);
}

static inline void store_pack(__global float *place, long count, Pack pack) {
    if (count >= WIDTH) {
        *(__global float32_eight *)place = pack;
        return;
    }
    float values[WIDTH];
    vstore8(pack, 0, values);
    for (int item = 0; item < count; item++) {
        place[item] = values[item];
    }
}
#else
#define WIDTH 1
typedef float Pack;
#define TOTAL(pack) (pack)
#define load_pack(place, count) (*(place))
#define store_pack(place, count, pack) (*(place) = (pack))
#endif

/* A gradient of 0 wins over an infinite or NaN slope. */
static inline Pack chain(Pack gradient, Pack slope) {
    return gradient != 0 ? gradient * slope : (Pack)0;
}

static inline Pack standardise(Pack data, __global const float *statistics) {
    return ((data * statistics[ROW_UNIT] - statistics[ROW_MEAN]) - statistics[ROW_MEAN_ERROR]) *
           statistics[ROW_SCALE];
}

#define AT(memory, row) load_pack((memory) + (row)*length + column, length - column)
#define STANDARD(row) standardise(AT(data, row), statistics + (row)*ROW_STATISTICS)

__kernel void run(__global const float *gradients, long first_gradient, __global const float *data,
                  long first_datum, __global const float *gammas, long first_gamma,
                  __global const float *statistics, long first_statistic, __global float *results,
                  __global float *sums, long rows, long length, long strip, long lanes,
                  long centres) {
    __local float2 shared[LARGEST_GROUP];
    gradients += first_gradient;
    data += first_datum;
    gammas += first_gamma;
    statistics += first_statistic;
    Place place = find_place(0, lanes, false);
    long first = get_group_id(0) * strip;
    long end = min(first + strip, rows);
    for (long done = first; done < end; done += get_local_size(0) / lanes) {
        long row = done + place.output;
        long own_length = row < end ? length : 0;
        Pack pulls = 0;
        Pack products = 0;
        for (long column = place.lane * WIDTH; column < own_length; column += lanes * WIDTH) {
            Pack pull = chain(AT(gradients, row), AT(gammas, 0));
            pulls += pull;
            products += chain(pull, STANDARD(row));
        }
        float2 means = (float2)(centres ? TOTAL(pulls) : 0, TOTAL(products));
#if !SERIAL
        barrier(CLK_LOCAL_MEM_FENCE);
        JOIN_LANES(means, shared, place, PLUS)
#endif
        means /= (float)length;
        for (long column = place.lane * WIDTH; column < own_length; column += lanes * WIDTH) {
            Pack level = chain(AT(gradients, row), AT(gammas, 0)) - means.x;
            Pack result = chain(level - chain((Pack)means.y, STANDARD(row)),
                                (Pack)statistics[row * ROW_STATISTICS + ROW_INVERSE_SPREAD]);
            store_pack(results + row * length + column, length - column, result);
        }
    }
    sums += get_group_id(0) * 2 * length;
    for (long column = get_local_id(0) * WIDTH; column < length;
         column += get_local_size(0) * WIDTH) {
        Pack of_gamma = 0;
        Pack of_beta = 0;
        for (long row = first; row < end; row++) {
            Pack gradient = AT(gradients, row);
            of_gamma += chain(gradient, STANDARD(row));
            of_beta += gradient;
        }
        store_pack(sums + column, length - column, of_gamma);
        store_pack(sums + length + column, length - column, of_beta);
    }
}
