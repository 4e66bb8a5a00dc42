/* This process's place among those that train together. These need the library lock. */
#ifndef BASE_RANK_H
#define BASE_RANK_H

enum {
    NO_RANK = -1
};

/* Its rank in the largest world of several processes that it has joined. */
int process_rank(void);
void process_join_world(int rank, int size);

#endif
