/* Finding a table's header among its titles, comments and units. */
#ifndef IO_TABLES_HEADER_H
#define IO_TABLES_HEADER_H

#include "io/tables/table.h"

/* The search for the header. Start with the sample, the wanted names and `data`. */
typedef struct Top {
    Sample sample;
    const Wanted *wanted;
    TextPosition header; /* its cursor is NULL while there is none */
    size_t header_rank;
    size_t header_filled;
    bool has_wanted_name;
    bool header_may_be_title;
    bool has_units;
    int64_t next_line; /* after the last row that had cells */
    TextPosition
        labels; /* a row with numbers that may be the header; its cursor is NULL if none is */
    TextPosition data;
    size_t title_cells; /* of the last title; 0 if there is none */
    bool may_be_in_data;
} Top;

/* From where `rows` stands, which it moves. */
void find_header(Top *top, Rows *rows);

/* After that, if the caller has said that there is a header: the first line, unless that is a
 * title. */
void insist_on_header(Top *top, Rows *rows, TextPosition start);

/* Whether the row's cells are 0, 1, 2 and so on, from that column. */
bool counts_up(const Rows *rows, size_t first);

#endif
