/* A convolution on a serial device, where it has stride 1 across. A vector holds eight neighbours
 * in a row. It is loaded whole even where the row ends sooner, and the stray lanes are then
 * dropped. */
#pragma OPENCL FP_CONTRACT ON

#if REAL_IS_DOUBLE
#define LANES ((long8)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANES ((int8)(0, 1, 2, 3, 4, 5, 6, 7))
#endif

static __attribute__((noinline)) void load_at_edge(__global const Real *array, long size,
                                                   long position, Real *values) {
    for (int lane = 0; lane < 8; lane++) {
        values[lane] = array[clamp(position + lane, 0L, size - 1)];
    }
}

/* Only the array's own ends need care. */
static inline Real8 load_neighbours(__global const Real *array, long size, long position) {
    if (__builtin_expect(position >= 0 && position + 8 <= size, 1)) {
        return *(__global const REAL(eight) *)(array + position);
    }
    Real values[8];
    load_at_edge(array, size, position, values);
    return *(REAL(eight) *)values;
}

/* Zero in the lanes that, starting from x, are outside a row of this width. */
static inline Real8 keep_inside(Real8 values, int x, int width) {
    return select((Real8)0, values, LANES >= -x & LANES < width - x);
}

static inline long size_of(const Layout *layout) {
    return layout->dims[0] * layout->strides[0];
}

#if !WANTS_WEIGHTS

/* A work-item makes one row in each of 8 channels. */
__kernel void run(__global const Real *input, Layout from, __global const Real *weights,
                  Layout weight_layout, __global Real *output, Layout to, Window window,
                  long groups, long first_group) {
    int inputs = from.dims[1] / groups;
    int outputs = to.dims[1] / groups;
    int tiles = (outputs + 7) / 8;
    int y = (first_group + get_group_id(0)) % to.dims[2];
    long tile = (first_group + get_group_id(0)) / to.dims[2];
    long sample = tile / (tiles * groups);
    long group = tile / tiles % groups;
    int first_output = tile % tiles * 8;
    int count = min(outputs - first_output, 8);

    long taps = plane_size(&weight_layout);
    long output_step = TRANSPOSED ? taps : inputs * taps;
    long input_step = TRANSPOSED ? outputs * taps : taps;
    weights += weight_layout.offset + group * outputs * inputs * taps + first_output * output_step;
    input += from.offset;
    output += to.offset + sample * to.strides[0] +
              (group * outputs + first_output) * to.strides[1] + y * to.strides[2];
    __global const Real *filters[8];
    EACH_OF(item, 8) {
        filters[item] = weights + min(item, count - 1) * output_step;
    }
    for (int x = 0; x < to.dims[3]; x += 8) {
        Real8 sums[8] = {0};
        Real8 highs[8] = {0};
        Real8 lows[8] = {0};
        int terms = 0;
        for (int down = 0; down < window.down.size; down++) {
            int row = source_coordinate(window.down, y, down);
            for (int across = 0; across < window.across.size && row >= 0 && row < from.dims[2];
                 across++) {
                int left = x + (TRANSPOSED ? -1 : 1) * tap_coordinate(window.across, 0, across);
                long position = sample * from.strides[0] + group * inputs * from.strides[1] +
                                row * from.strides[2] + left;
                long entry = down * window.across.size + across;
                for (int channel = 0; channel < inputs; channel++) {
                    Real8 values = keep_inside(load_neighbours(input, size_of(&from), position),
                                               left, from.dims[3]);
                    EACH_OF(item, 8) {
                        sums[item] += values * filters[item][entry];
                    }
                    position += from.strides[1];
                    entry += input_step;
                    if (IS_DEEP && ++terms == TERMS_PER_RUN) {
                        EACH_OF(item, 8){END_RUN(sums[item], highs[item], lows[item])} terms = 0;
                    }
                }
            }
        }
        Real results[8][8];
        EACH_OF(item, 8) {
            *(REAL(eight) *)results[item] = WHOLE_SUM(sums[item], highs[item], lows[item]);
        }
        for (int item = 0; item < count; item++) {
            for (int lane = 0; lane < min((int)to.dims[3] - x, 8); lane++) {
                output[item * to.strides[1] + x + lane] = results[item][lane];
            }
        }
    }
}

#else

static inline Real add_lanes(Real8 values) {
    return (values.s0 + values.s1) + (values.s2 + values.s3) +
           ((values.s4 + values.s5) + (values.s6 + values.s7));
}

/* A work-item sums 4 filters by 3 of their entries over one part of the batch's rows. Each part
 * writes a whole array like the weights, one after the other. */
__kernel void run(__global const Real *image, Layout from, __global const Real *features,
                  Layout windows, __global Real *output, Layout to, Window window, long groups,
                  long part_length, long first_group) {
    int filters = to.dims[0] / groups;
    long entry_count = to.strides[0];
    long across = (entry_count + 2) / 3;
    long down = (filters + 3) / 4;
    long first_entry = (first_group + get_group_id(0)) % across * 3;
    int first_filter = (first_group + get_group_id(0)) / across % down * 4;
    long group = (first_group + get_group_id(0)) / (across * down) % groups;
    long part = (first_group + get_group_id(0)) / (across * down * groups);
    long rows = min(windows.dims[0] * windows.dims[2] - part * part_length, part_length);
    image += from.offset;
    features += windows.offset;

    long planes[4];
    EACH_OF(filter, 4) {
        planes[filter] =
            (group * filters + min(first_filter + filter, filters - 1)) * windows.strides[1];
    }
    Entry entries[3];
    EACH_OF(item, 3) {
        entries[item] = find_entry(&from, window, min(first_entry + item, entry_count - 1));
        entries[item].plane += group * to.dims[1] * from.strides[1];
    }
    Real8 totals[4][3] = {0};
    Real8 highs[4][3] = {0};
    Real8 lows[4][3] = {0};
    long runs = (rows + TERMS_PER_RUN - 1) / TERMS_PER_RUN;
    long turns = runs * ((windows.dims[3] + 7) / 8);
    /* A turn takes eight columns of one run of rows. */
    for (long turn = 0, run = 0, x = 0; turn < turns; turn++) {
        Real8 sums[4][3] = {0};
        long first_row = part * part_length + run * TERMS_PER_RUN;
        long sample = first_row / windows.dims[2];
        int y = first_row % windows.dims[2];
        for (long done = 0; done < min(rows - run * TERMS_PER_RUN, (long)TERMS_PER_RUN); done++) {
            Real8 values[3];
            EACH_OF(item, 3) {
                int row = y * window.down.stride + entries[item].top;
                long position = sample * from.strides[0] + entries[item].plane +
                                row * from.strides[2] + x + entries[item].left;
                values[item] = row >= 0 && row < from.dims[2]
                                   ? load_neighbours(image, size_of(&from), position)
                                   : (Real8)0;
            }
            long position = sample * windows.strides[0] + y * windows.strides[2] + x;
            EACH_OF(filter, 4) {
                Real8 factors =
                    load_neighbours(features, size_of(&windows), position + planes[filter]);
                EACH_OF(item, 3) {
                    sums[filter][item] += factors * values[item];
                }
            }
            y = y + 1 < windows.dims[2] ? y + 1 : 0;
            sample += y == 0;
        }
        EACH_OF(item, 3) {
            EACH_OF(filter, 4) {
                Real8 inside =
                    keep_inside(sums[filter][item], x + entries[item].left, from.dims[3]);
                totals[filter][item] += keep_inside(inside, x, windows.dims[3]);
                if (IS_DEEP && turn % TERMS_PER_RUN == TERMS_PER_RUN - 1) {
                    END_RUN(totals[filter][item], highs[filter][item], lows[filter][item])
                }
            }
        }
        run = run + 1 < runs ? run + 1 : 0;
        x += run == 0 ? 8 : 0;
    }
    output += to.offset + (part * to.dims[0] + group * filters + first_filter) * entry_count +
              first_entry;
    for (int filter = 0; filter < min(filters - first_filter, 4); filter++) {
        for (int item = 0; item < min(entry_count - first_entry, 3L); item++) {
            output[filter * entry_count + item] =
                add_lanes(WHOLE_SUM(totals[filter][item], highs[filter][item], lows[filter][item]));
        }
    }
}

#endif
