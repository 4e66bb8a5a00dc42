/* The gradient of a convolution's weights. A tile of 8 filters by 4 of their entries is a sum over
 * every pixel of the batch, which is cut into parts, and shared between lanes within each part. */
#pragma OPENCL FP_CONTRACT ON

/* Each part writes a whole array like the weights, one after the other. */
__kernel void run(__global const Real *image, Layout from, __global const Real *features,
                  Layout windows, __global Real *output, Layout to, Window window, long groups,
                  long part_length, long lanes, long first_group) {
    __local Real8 shared[LARGEST_GROUP];
    Place place = find_place(first_group + get_group_id(0), lanes, false);
    int filters = to.dims[0] / groups;
    long entry_count = to.strides[0];
    long across = (entry_count + 3) / 4;
    long down = (filters + 7) / 8;
    long first_entry = place.output % across * 4;
    int first_filter = place.output / across % down * 8;
    long group = place.output / (across * down) % groups;
    long part = place.output / (across * down * groups);
    int count = min(filters - first_filter, 8);

    int plane = plane_size(&windows);
    long first_sample = part * part_length / plane;
    int first = part * part_length - first_sample * plane;
    int end = first + clamp(windows.dims[0] * plane - part * part_length, 0L, part_length);
    image += from.offset + group * to.dims[1] * plane_size(&from);
    features += windows.offset + (group * filters + first_filter) * plane;

    Entry entries[4];
    Real8 sums[4];
    EACH_OF_FOUR(item) {
        entries[item] = find_entry(&from, window, min(first_entry + item, entry_count - 1));
        sums[item] = 0;
    }
    for (int pixel = first + place.lane; pixel < end; pixel += place.lanes) {
        long sample = first_sample + pixel / plane;
        int number = pixel % plane;
        int y = number / (int)windows.dims[3] * window.down.stride;
        int x = number % (int)windows.dims[3] * window.across.stride;
        Real8 factors = load_eight(features + sample * windows.strides[0] + number, plane, count);
        EACH_OF_FOUR(item) {
            int at = position_in(&from, y + entries[item].top, x + entries[item].left);
            sums[item] +=
                factors * load_or_zero(image + sample * from.strides[0] + entries[item].plane, at);
        }
    }
    output += to.offset + (part * to.dims[0] + group * filters + first_filter) * entry_count;
    for (int item = 0; item < 4; item++) {
        Real8 total = item == 0 ? sums[0] : item == 1 ? sums[1] : item == 2 ? sums[2] : sums[3];
        JOIN_LANES(total, shared, place, PLUS)
        if (place.lane == 0 && end > first && first_entry + item < entry_count) {
            store_eight(output + first_entry + item, entry_count, count, total);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
