/* A convolution or its transpose, straight from the operands, with no scratch memory. A work-item
 * keeps 8 channels of 4 pixels in registers, so 12 loads feed 32 multiplications. Its pixels are a
 * work-group apart, so that neighbours read neighbouring memory, and all read the same weights. */
#pragma OPENCL FP_CONTRACT ON

__kernel void run(__global const Real *input, Layout from, __global const Real *weights,
                  Layout weight_layout, __global Real *output, Layout to, Window window,
                  long groups, long first_group) {
    int inputs = from.dims[1] / groups;
    int outputs = to.dims[1] / groups;
    int tiles = (outputs + 7) / 8;
    long block = (first_group + get_group_id(0)) / (tiles * groups);
    int tile = (first_group + get_group_id(0)) - block * tiles * groups;
    long group = tile / tiles;
    int first_output = tile % tiles * 8;
    int count = min(outputs - first_output, 8);

    long taps = plane_size(&weight_layout);
    long output_step = TRANSPOSED ? taps : inputs * taps;
    long input_step = TRANSPOSED ? outputs * taps : taps;
    weights += weight_layout.offset + group * outputs * inputs * taps + first_output * output_step;

    /* Not an array of structs, which Mesa 22 compiles wrongly. */
    long samples[4];
    int spots[4];
    long sources[4]; /* where the group's first input channel starts */
    Real8 sums[4];
    Real8 highs[4];
    Real8 lows[4];
    int terms = 0;
    EACH_OF_FOUR(item) {
        long number = (block * 4 + item) * get_local_size(0) + get_local_id(0);
        samples[item] = number / plane_size(&to);
        spots[item] = number - samples[item] * plane_size(&to);
        long first_plane = min(samples[item], to.dims[0] - 1) * from.dims[1] + group * inputs;
        sources[item] = from.offset + first_plane * plane_size(&from);
        sums[item] = highs[item] = lows[item] = 0;
    }
    int width = to.dims[3];
    for (int tap = 0; tap < taps; tap++) {
        int places[4];
        EACH_OF_FOUR(item) {
            int y = source_coordinate(window.down, spots[item] / width, tap / window.across.size);
            int x = source_coordinate(window.across, spots[item] % width, tap % window.across.size);
            places[item] = position_in(&from, y, x);
        }
        for (long channel = 0; channel < inputs; channel++) {
            Real8 factors = load_eight(weights + channel * input_step + tap, output_step, count);
            __global const Real *plane = input + channel * plane_size(&from);
            EACH_OF_FOUR(item) {
                sums[item] += factors * load_or_zero(plane + sources[item], places[item]);
            }
            if (IS_DEEP && ++terms == TERMS_PER_RUN) {
                EACH_OF_FOUR(item){END_RUN(sums[item], highs[item], lows[item])} terms = 0;
            }
        }
    }
    output += to.offset + (group * outputs + first_output) * plane_size(&to);
    EACH_OF_FOUR(item) {
        store_eight(output + samples[item] * to.dims[1] * plane_size(&to) + spots[item],
                    plane_size(&to), samples[item] < to.dims[0] ? count : 0,
                    WHOLE_SUM(sums[item], highs[item], lows[item]));
    }
}
