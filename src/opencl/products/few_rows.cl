/* A product with few rows, which reads both factors as they are stored. A work-group computes one
 * element. Its work-items take turns along the depth, and then join their sums in a tree. */

__kernel void run(__global const LEFT(stored) * a, Layout of_a, __global const RIGHT(stored) * b,
                  Layout of_b, __global const float *addend, Layout of_addend, long adds,
                  __global float *c, Layout of_c) {
    __local float sums[LARGEST_GROUP];
    long element = get_group_id(0);
    long column = element % of_c.dims[2];
    long row = element / of_c.dims[2] % of_c.dims[1];
    long matrix = element / of_c.dims[2] / of_c.dims[1];
    long left = of_a.offset + matrix * of_a.strides[0] + row * of_a.strides[1];
    long right = of_b.offset + matrix * of_b.strides[0] + column * of_b.strides[2];
    int lane = get_local_id(0);
    int lanes = get_local_size(0);
    float sum = 0;
    for (long term = lane; term < of_a.dims[2]; term += lanes) {
        sum += LEFT(load)(a, left + term * of_a.strides[2]) *
               RIGHT(load)(b, right + term * of_b.strides[1]);
    }
    sums[lane] = sum;
#if !SERIAL
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < distance) {
            sums[lane] += sums[lane + distance];
        }
    }
#endif
    if (lane == 0) {
        c[of_c.offset + element] =
            adds ? sums[0] + addend[layout_position(&of_addend, element)] : sums[0];
    }
}
