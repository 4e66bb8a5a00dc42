/* A work-item quantises one block. */

__kernel void run(__global const float *weights, long first_weight, __global uchar *blocks,
                  long count, long length, long bytes) {
    long block = get_global_id(0);
    if (block < count) {
        FORMAT(quantise)(blocks + block * bytes, weights + first_weight + block * length);
    }
}
