/* Runs ROUTINE for each item: a work-group takes an item if IS_BY_TEAM, and otherwise a work-item
 * takes a part of one. Where an operand's item starts is counted in bytes. */

typedef struct Arguments {
    long starts[MOST_ROUTINE_OPERANDS];
    long strides[MOST_ROUTINE_OPERANDS];
    long items;
    long parts;
    int sizes[MOST_ROUTINE_SIZES];
} Arguments;

#define FIND_OPERAND(position)                                                                     \
    job.operands[position] =                                                                       \
        memory##position + given.starts[position] + item * given.strides[position]

__kernel void run(__global char *memory0, __global char *memory1, __global char *memory2,
                  __global char *memory3, __global char *memory4, __global char *memory5,
                  __global char *memory6, __global char *memory7, Arguments given, T number,
                  long first_group) {
    Job job;
    long group = first_group + get_group_id(0);
#if IS_BY_TEAM
    __local T shared[LARGEST_GROUP];
    job.shared = shared;
    long item = group;
#else
    long turn = group * get_local_size(0) + get_local_id(0);
    long item = turn / given.parts;
    job.part = turn % given.parts;
    if (item >= given.items) {
        return;
    }
#endif
    FIND_OPERAND(0);
    FIND_OPERAND(1);
    FIND_OPERAND(2);
    FIND_OPERAND(3);
    FIND_OPERAND(4);
    FIND_OPERAND(5);
    FIND_OPERAND(6);
    FIND_OPERAND(7);
    for (int size = 0; size < MOST_ROUTINE_SIZES; size++) {
        job.sizes[size] = given.sizes[size];
    }
    job.number = number;
    ROUTINE(&job);
}
