/* A work-group serves several outputs, each with `lanes` work-items that share its terms and then
 * join their results in a tree. `by_columns` puts neighbouring work-items on neighbouring outputs
 * instead of neighbouring terms, whichever makes their reads coalesce. */

typedef struct Place {
    int lanes;
    int lane;
    int lane_step; /* between the local ids of two lanes of one output */
    long output;
} Place;

static inline Place find_place(long block, int lanes, bool by_columns) {
    int id = get_local_id(0);
    int width = get_local_size(0) / lanes;
    Place place;
    place.lanes = lanes;
    place.lane = by_columns ? id / width : id % lanes;
    place.lane_step = by_columns ? width : 1;
    place.output = block * width + (by_columns ? id % width : id / lanes);
    return place;
}

#define PLUS(left, right) ((left) + (right))

/* Joins every lane's `value` with `combine`, and leaves the result in each of them. The whole
 * work-group must reach this. */
#define JOIN_LANES(value, shared, place, combine)                                                  \
    {                                                                                              \
        int own = get_local_id(0);                                                                 \
        (shared)[own] = (value);                                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        for (int reach = (place).lanes / 2; reach > 0; reach /= 2) {                               \
            if ((place).lane < reach) {                                                            \
                (shared)[own] = combine((shared)[own], (shared)[own + reach * (place).lane_step]); \
            }                                                                                      \
            barrier(CLK_LOCAL_MEM_FENCE);                                                          \
        }                                                                                          \
        (value) = (shared)[own - (place).lane * (place).lane_step];                                \
    }
