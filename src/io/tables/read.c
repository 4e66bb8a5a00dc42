/* A table's numbers, as a matrix or as named columns. */
#include "io/tables/table.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/common/formats.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include <inttypes.h>
#include <math.h>

static bool refuse_cell(const Table *table, size_t column, bool is_first_row) {
    const Rows *rows = &table->rows;
    Cell cell = rows->cells[column];
    if (!is_numeral(cell)) {
        return rows_refuse(
            rows, column, "'%.*s' is not a number%s%s", SHOWN(cell),
            table->options->names.count == 0 ? "; choose the numeric columns with .names" : "",
            is_first_row ? "; if this line is a header or a title, give .header or .skip_lines"
                         : "");
    }
    if (table->decimal_line == 0) {
        return rows_refuse(rows, column, "'%.*s' is not a number with the decimal mark '%c'",
                           SHOWN(cell), table->decimal);
    }
    return rows_refuse(
        rows, column, "'%.*s' has the decimal mark '%c', but line %" PRId64 " has '%c'",
        SHOWN(cell), other_mark(table->decimal), table->decimal_line, table->decimal);
}

/* False if the dtype cannot hold it. Floats round, but do not overflow. */
static bool to_element(const Numeral *numeral, NDDType dtype, Scalar *element) {
    if (dtype_is_float(dtype)) {
        *element = scalar_from_double(dtype, numeral->value);
        return !numeral->has_digits || isfinite(scalar_to_double(dtype, *element));
    }
    int64_t most = dtype_exact_limit(dtype);
    int64_t least = dtype == ND_UINT8 || dtype == ND_BOOL ? 0 : -most - 1;
    *element = dtype == ND_INT64 ? (Scalar){.as_long = numeral->whole}
                                 : (Scalar){.as_int = (int32_t)numeral->whole};
    return numeral->is_whole && numeral->whole >= least && numeral->whole <= most;
}

static bool fill(Table *table, NDDType dtype, void *memory, ColumnSum *sums) {
    Rows *rows = &table->rows;
    rows->next = table->data;
    int64_t position = 0;
    for (int64_t row = 0; row < table->row_count && table_next_row(table); row++) {
        for (size_t item = 0; item < table->column_count; item++) {
            size_t column = table->columns[item];
            Numeral numeral;
            Scalar element;
            if (!numeral_parse(rows->cells[column], table->decimal, &numeral)) {
                return refuse_cell(table, column, row == 0);
            }
            if (!to_element(&numeral, dtype, &element)) {
                return rows_refuse(rows, column, "%s cannot hold '%.*s'; give another .dtype",
                                   nd_dtype_name(dtype), SHOWN(rows->cells[column]));
            }
            element_write(dtype, memory, position++, element);
            if (row + 1 < table->row_count && isfinite(numeral.value)) {
                sums[item].value += numeral.value;
                sums[item].terms += numeral.value != 0;
            }
        }
    }
    return !rows->failed && (table->row_count == 0 || table_check_last_sums(table, sums));
}

static Array *read_matrix(Table *table) {
    call_unlock();
    rows_skip_lines(&table->rows, table->options->skip_lines);
    bool is_sound = table_read_top(table) && table_survey(table);
    call_relock();
    NDDType dtype = table->options->dtype != ND_DTYPE_DEFAULT ? table->options->dtype : ND_FLOAT32;
    NDShape shape = ND_SHAPE(table->row_count, (int64_t)table->column_count);
    void *memory = NULL;
    OWNED Array *matrix = is_sound ? array_for_filling(&shape, dtype, &memory) : NULL;
    ColumnSum *sums = matrix != NULL ? allocate_zeroed(table->column_count, sizeof *sums) : NULL;
    call_unlock();
    is_sound = sums != NULL && fill(table, dtype, memory, sums);
    call_relock();
    free(sums);
    return is_sound ? array_retain(matrix) : NULL;
}

/* The caller frees it. A blank in a header gets the name that pandas gives it. */
static char *name_of(const Table *table, size_t item) {
    size_t column = table->columns[item];
    if (table->options->names.count > 0) {
        return copy_string(table->options->names.names[item]);
    }
    if (table->names != NULL && table->names[column].length > 0) {
        return cell_copy(table->names[column]);
    }
    Text name = {0};
    text_append(&name, "%s%zu", table->names != NULL ? "Unnamed: " : "", column);
    return name.characters;
}

static bool add_column(Load *load, const Table *table, Array *matrix, size_t item) {
    Layout layout = {ND_SHAPE(table->row_count), {(int64_t)table->column_count}, (int64_t)item};
    OWNED Array *view = array_view(matrix, &layout);
    OWNED Array *dense = view != NULL ? array_copy(view, array_dtype(view)) : NULL;
    OWNED Array *column = load_deliver(load, dense);
    char *name = column != NULL ? name_of(table, item) : NULL;
    bool added = name != NULL &&
                 (dict_find(load->arrays, name) == NULL || load->options.names.count > 0 ||
                  FAIL(ND_ERROR_FORMAT, "two columns are named '%s'; use nd_load_array", name)) &&
                 dict_set(load->arrays, name, column);
    free(name);
    return added;
}

static bool add_arrays(Load *load, const Table *table, Array *matrix) {
    if (load->wants_matrix) {
        OWNED Array *array = load_deliver(load, matrix);
        return array != NULL && dict_set(load->arrays, "0", array);
    }
    bool added = true;
    for (size_t item = 0; item < table->column_count && added; item++) {
        added = add_column(load, table, matrix, item);
    }
    return added;
}

bool table_read(Input *input, Load *load) {
    char *text = text_file_read(input, load->options.encoding);
    Table table = {&load->options, &load->wanted, {{text, 1}}};
    OWNED Array *matrix = text != NULL ? read_matrix(&table) : NULL;
    bool is_read = matrix != NULL && add_arrays(load, &table, matrix);
    free(table.columns);
    free(table.names);
    free(table.rows.cells);
    free(text);
    return is_read;
}
