/* CSV and TSV as people save them. */
#include "io/tables.h"

#include <iconv.h>
#include <locale.h>

static void check_clean_values(NDArray *table, const char *variant) {
    const double expected[] = {1.5, -2, 1234.25, 4, 0.125, 6};
    REQUIRE(nd_shape_equal(nd_shape(table), ND_SHAPE(2, 3)), "%s: %s", variant,
            table == NULL ? nd_last_error()->message : "it has another shape");
    double *values = read_doubles(table);
    for (int item = 0; item < 6; item++) {
        REQUIRE(values[item] == expected[item], "%s: element %d is %g", variant, item,
                values[item]);
    }
    free(values);
}

static void check_ordinary_variants(void) {
    static const char *const variants[] = {
        "1.5,-2,1234.25\n4,0.125,6\n",
        "a,b,c\n1.5,-2,1234.25\n4,0.125,6",
        "\357\273\2771.5,-2,1234.25\r\n4,0.125,6\r\n\x1a",
        "a,b,c\r1.5,-2,1234.25\r4,0.125,6\r",
        "a\tb\tc\n1.5\t-2\t1234.25\n4\t0.125\t6\n",
        "a;b;c\n1,5;-2;1234,25\n4;0,125;6\n",
        "Na,K,true\n1.5,-2,1234.25\n4,0.125,6\n",
        "time,mass,heat\ns,kg,%\n1.5,-2,1234.25\n4,0.125,6\n",
        "# my test data, at 5 V\n1.5 -2 1234.25\n4 0.125 6\n",
        "sep=;\n1,5;-2;1.234,25\n4;,125;6\n",
        "a|b|c\n1.5|-2|1 234.25\n4|.125|6.\n",
        "\"a, \"\"x\"\"\",\"b\nb\",c\n\"1.5\",\"-2\",\"1,234.25\"\n \"4\" , 0.125 ,+6\n",
        "a,b,c\n\"1,5\",-2,\"1234,25\"\n4,\"0,125\",6\n",
        "Results, by region, in all, for 2024\n\na,b,c\n\n1.5,-2,1234.25\n  \n4,0.125,6\n\n",
        "Report,,\nYear,2024,\n,,\na,b,c\n1.5,-2,1234.25\n,,\n4,0.125,6\n,,\n",
        "Results for 2024\n1.5,-2,1234.25\n4,0.125,6\n",
        "a,b,c\n---,---,---\n1.5,-2,1234.25,\n4,0.125,6,\n",
        ",a,b,c,\n,1.5,-2,1234.25,\n,4,0.125,6,\n",
        "# a b c\n  1.5e0   -2.0E+00 1.23425e3\n# a note, 1\n4\t125e-3 6 \n",
        "größe;b;c\n1.5;−2;1234.25\n4;0.125;6\n",
    };
    for (size_t item = 0; item < sizeof variants / sizeof *variants; item++) {
        check_clean_values(LOAD(variants[item]), variants[item]);
    }
}

TEST(ordinary_variants_give_the_clean_files_values, EACH_DEVICE) {
    check_ordinary_variants();
    static const char clean[] = "1.5,-2,1234.25\n4,0.125,6\n";
    check_clean_values(nd_load_array(gzipped_file_with(clean, strlen(clean))), "gzipped");
}

static const char *encoded(const char *text, const char *encoding) {
    char bytes[512];
    char *to = bytes;
    size_t room = sizeof bytes;
    size_t left = strlen(text);
    iconv_t converter = iconv_open(encoding, "UTF-8");
    ck_assert(iconv(converter, (char **)&text, &left, &to, &room) == 0);
    iconv_close(converter);
    return file_with(bytes, sizeof bytes - room);
}

TEST(a_table_is_decoded_from_the_encoding_that_is_named, ON_HOST) {
    const char *const cases[][2] = {
        {"UTF-8", "größe"},   {"UTF-16", "größe"},   {"UTF-16LE", "größe"},
        {"UTF-16BE", "身長"}, {"UTF-32", "größe"},   {"CP1252", "€"},
        {"CP1251", "рост"},   {"SHIFT_JIS", "表示"}, {"ISO-2022-JP", "身長"},
    };
    for (size_t item = 0; item < sizeof cases / sizeof *cases; item++) {
        char text[128];
        snprintf(text, sizeof text, "%s\tb\tc\r\n1,5\t-2\t1234,25\r\n4\t0,125\t6\r\n",
                 cases[item][1]);
        const char *path = encoded(text, cases[item][0]);
        check_clean_values(nd_load_array(path, .names = ND_NAMES(cases[item][1], "B", "c"),
                                         .encoding = cases[item][0]),
                           cases[item][0]);
    }
}

TEST(a_byte_order_mark_is_no_part_of_the_first_name, ON_HOST) {
    static const char text[] = "\357\273\277größe,b\n1,2\n";
    ck_assert_str_eq(nd_dict_name(nd_load(text_file(text)), 0), "größe");
    ck_assert_str_eq(nd_dict_name(nd_load(encoded(text, "UTF-16LE"), .encoding = "UTF-16LE"), 0),
                     "größe");
}

/* This decoder holds each letter back until it has seen the next byte. */
TEST(the_last_letter_of_a_file_is_decoded, ON_HOST) {
    CHECK_VALUES(LOAD("1\ntrue", .encoding = "CP1258"), 1, 1);
}

TEST(text_that_is_not_valid_gets_its_line_and_the_keyword, ON_HOST) {
    REFUSED("gr\366\337e,b\n1,2\n", "line 1 is not valid UTF-8; give .encoding");
    REFUSED("a,b\r\n1,2\r3,4\n\377,5\n", "line 4 is not valid UTF-8; give .encoding");
    REFUSED("a,b\n1,2\n\303", "line 3 is cut off, or not valid UTF-8");
    REFUSED("a,b\n\201,2\n", "line 2 is not valid CP1252", .encoding = "CP1252");
    CHECK_ERROR(nd_load(encoded("a,b\n1,2\n", "UTF-16")) == NULL, ND_ERROR_FORMAT,
                "line 1 is not valid UTF-8; give .encoding");
    CHECK_ERROR(nd_load(encoded("a,b\n1,2\n", "UTF-16LE")) == NULL, ND_ERROR_FORMAT,
                "give .encoding");
    CHECK_ERROR(nd_load(encoded("a,b\n1,2\n", "UTF-16LE"), .encoding = "CP1252") == NULL,
                ND_ERROR_FORMAT, "line 1 has a null character");
}

TEST(an_encoding_that_does_not_exist_is_refused, ON_HOST) {
    CHECK_ERROR(LOAD("1,2\n", .encoding = "UTF-9") == NULL, ND_ERROR_ARGUMENT,
                "no encoding 'UTF-9'");
    CHECK_ERROR(LOAD("1,2\n", .encoding = "") == NULL, ND_ERROR_ARGUMENT, "the encoding is empty");
}

/* `make test-locale` runs this where the environment's locale has a decimal comma. */
TEST(the_locale_changes_nothing, ON_HOST) {
    setlocale(LC_ALL, "");
    if (getenv("NDARRAY_TEST_DECIMAL_COMMA") != NULL) {
        ck_assert_str_eq(localeconv()->decimal_point, ",");
    }
    check_ordinary_variants();
    CHECK_VALUES(LOAD("0.12345678901234567890,1.5e-300\n", .dtype = ND_FLOAT64),
                 0.12345678901234567890, 1.5e-300);
    char bytes[64] = "";
    nd_save_array(scratch_path("a.csv"), nd_reshape(VECTOR(0.1, -2.5e-7), ND_SHAPE(1, 2)));
    read_file(scratch_path("a.csv"), bytes, sizeof bytes);
    ck_assert_str_eq(bytes, "0.1,-2.5e-07\n");
}

TEST(empty_cells_are_nan_and_words_are_read, ON_HOST) {
    CHECK_VALUES(LOAD("a,b,c\n,2,NA\n4,\"\",-Inf\nTRUE,nan,\n"), NAN, 2, NAN, 4, NAN, -INFINITY, 1,
                 NAN, NAN);
    CHECK_VALUES(LOAD("a\n1\n\"\"\n\n3\n"), 1, NAN, 3);
}

static const char people[] = "name,age,\"height, \"\"m\"\"\"\nBob,,1.75\n\"Day, Ann\",31,1.5\n";

TEST(columns_are_chosen_by_name_or_position, ON_HOST) {
    CHECK_VALUES(LOAD(people, .names = ND_NAMES("height, \"m\"", "1")), 1.75, NAN, 1.5, 31);
    NDDict *columns = nd_load(text_file(people), .names = ND_NAMES("age"));
    CHECK_SHAPE(nd_dict_get(columns, "age"), 2);
    CHECK_VALUES(nd_dict_get(nd_load(text_file("1,2\n3,4\n")), "1"), 2, 4);
    CHECK_VALUES(nd_dict_get(nd_load(text_file(",0,1\n0,5,6\n1,7,8\n")), "0"), 5, 7);
    REFUSED(people, "line 2, column 1: 'Bob' is not a number; choose");
    CHECK_ERROR(LOAD(people, .names = ND_NAMES("weight")) == NULL, ND_ERROR_KEY,
                "the header has 'name', 'age'");
    CHECK_ERROR(LOAD("a,a\n1,2\n", .names = ND_NAMES("a")) == NULL, ND_ERROR_KEY, "2 columns");
    CHECK_ERROR(nd_load(text_file("a,a\n1,2\n")) == NULL, ND_ERROR_FORMAT, "two columns");
}

TEST(what_is_ambiguous_gets_a_line_a_column_and_a_remedy, ON_HOST) {
    REFUSED("a;b\n1;2\n3;1,234\n", "line 3, column 2: the mark in '1,234'");
    CHECK_VALUES(LOAD("1;1,250\n", .decimal = ','), 1, 1.25);
    CHECK_VALUES(LOAD("1;1,250\n", .decimal = '.'), 1, 1250);
    CHECK_VALUES(LOAD("1.250,2.500\n"), 1.25, 2.5);
    CHECK_VALUES(LOAD("a;b\n1.250;2,5\n", .names = ND_NAMES("a")), 1250);
    REFUSED("1,5;2\n3;4.5\n", "line 2, column 2: '4.5' has the decimal mark '.', but line 1");

    REFUSED("weight\n1,5\n2,25\n", "line 2, column 1: the line above has fewer names");
    REFUSED("price\n1 234\n2 345\n", "' ' may be part of a number");
    REFUSED("price\n1,234.50\n12,345.00\n", "',' may be part of a number");
    REFUSED("a,b\n1,5,2,5\n", "',' may be part of a number");
    REFUSED("day;sum\n01.02;1.234\n", "the mark in '1.234'", .names = ND_NAMES("sum"));
    CHECK_VALUES(LOAD("1,5\n2,5\n", .decimal = ','), 1.5, 2.5);
    CHECK_VALUES(LOAD("sep=,\n1,5\n"), 1, 5);
    CHECK_VALUES(LOAD("weight\n1,5\n2,25\n", .delimiter = ';'), 1.5, 2.25);
    REFUSED("0,1\n0.5,2.5\n", "line 1, column 1: 0, 1 and so on");
    CHECK_VALUES(LOAD("0,1\n0.5,2.5\n", .header = ND_HEADER_PRESENT), 0.5, 2.5);
    CHECK_VALUES(LOAD("0,1\n0.5,2.5\n", .header = ND_HEADER_ABSENT), 0, 1, 0.5, 2.5);
    REFUSED("2024\n1,2\n3,4\n", "line 1, column 2: this row has 1 cell, but the table has 2; if a");
    CHECK_VALUES(LOAD("2024\n1,2\n3,4\n", .skip_lines = 1), 1, 2, 3, 4);
}

TEST(no_damaged_row_is_passed_over, ON_HOST) {
    REFUSED("1,2x,3\n4,5,6\n", "line 1, column 2: '2x'");
    REFUSED("a,b,c\nx,2,3\n4,5,6\n", "line 2, column 1: 'x'");
    REFUSED("\"a\nb\",c\n1,2\n3",
            "line 4, column 2: this row has 1 cell, but the table has 2; the");
    REFUSED("1,2\n3,4\n5,6,7\n8,9\n", "line 3, column 3: this row has 3 cells");
    REFUSED("1,2\n3,\"4\n", "line 2, column 2: '\"4'");
    REFUSED("1,2\n3,-\n", "line 2, column 2: '-'");
    REFUSED("n,x\nAnn,1\nTotal,1\n", "line 3, column 1: the last row", .names = ND_NAMES("x"));
    REFUSED("Dear reader,\nhello.\n", "no line has a number");
}

TEST(a_first_row_with_no_number_is_not_taken_for_the_header, ON_HOST) {
    REFUSED("x\n#DIV/0!\n1\n3\n", "line 2, column 1: '#DIV/0!'");
    REFUSED("x,y\n$5,12%\n1,2\n", "line 2, column 1: '$5'");
    REFUSED("x,y\n-,-\n1,2\n", "line 2, column 1: '-'");
    REFUSED("n,x,y\nA,1,\nnote,see,below\nB,3,4\nC,5,6\n", "line 3, column 2",
            .names = ND_NAMES("1"));
    REFUSED("n,x\nAnn,unknown\nBob,3\n", "line 2, column 2", .names = ND_NAMES("x"));
    CHECK_VALUES(LOAD("Ann,Rome,\nBob,Oslo,2.5\n", .names = ND_NAMES("2")), NAN, 2.5);
    CHECK_VALUES(LOAD("n,x\nAnn,NA\n# 2 pencil,5\nBob,3\n", .names = ND_NAMES("x")), NAN, 5, 3);
    CHECK_VALUES(LOAD("time,heat\ns,degC\n1,2\n", .names = ND_NAMES("heat")), 2);
}

TEST(the_header_settles_the_delimiter_and_max_rows_leaves_out_a_footer, ON_HOST) {
    CHECK_VALUES(LOAD("tags,x\n1|2,3\n4|5,6\n", .names = ND_NAMES("x")), 3, 6);
    CHECK_VALUES(LOAD("# note\n1,2\n3,4\n", .header = ND_HEADER_PRESENT), 3, 4);
    CHECK_VALUES(LOAD("1,2\n3,4\nSource: a survey\n", .max_rows = 2), 1, 2, 3, 4);
    CHECK_VALUES(LOAD("n,x\nShell,2\nTotal,5\n", .names = ND_NAMES("x"), .max_rows = 2), 2, 5);
    REFUSED("1,+\n2,3\n", "'+' is not");
}

TEST(a_dtype_must_hold_each_number, ON_HOST) {
    int64_t wholes[3];
    nd_to_host(LOAD("9007199254740993,-9223372036854775808,1.20e1\n", .dtype = ND_INT64), wholes,
               sizeof wholes);
    ck_assert(wholes[0] == 9007199254740993 && wholes[1] == INT64_MIN && wholes[2] == 12);
    REFUSED("1,9223372036854775808\n", "column 2: int64 cannot hold", .dtype = ND_INT64);
    REFUSED("1,2.5\n", "column 2: int32 cannot hold '2.5'", .dtype = ND_INT32);
    REFUSED("1,,3\n", "column 2: int32 cannot hold ''", .dtype = ND_INT32);
    REFUSED("255,256\n", "column 2: uint8 cannot hold", .dtype = ND_UINT8);
    REFUSED("1,1e39\n", "column 2: float32 cannot hold '1e39'");
}

REPEATED_TEST(any_bits_come_back_from_a_saved_table, ON_HOST, 2) {
    NDDType dtype = test_repeat() == 0 ? ND_FLOAT32 : ND_FLOAT64;
    NDArray *scales = nd_exp(nd_random_uniform(-40, 40, ND_SHAPE(300), .dtype = dtype));
    NDArray *values = nd_multiply(nd_random_normal(0, 1, ND_SHAPE(300), .dtype = dtype), scales);
    const char *path = scratch_path(test_repeat() == 0 ? "a.csv" : "a.tsv.gz");
    NDDict *columns = dict_of(values);
    nd_dict_set(columns, "# a,\t\"b\"", scales);
    nd_save(path, columns);
    NDDict *loaded = nd_load(path, .dtype = dtype);
    CHECK_VALUES(nd_sum(nd_equal(nd_dict_get(loaded, "only"), values)), 300);
    CHECK_VALUES(nd_sum(nd_equal(nd_dict_get(loaded, "# a,\t\"b\""), scales)), 300);
    nd_dict_set(columns, "short", VECTOR(1));
    CHECK_ERROR(nd_save(path, columns), ND_ERROR_SHAPE, "'short' has shape (1,)");
}

TEST(no_jumble_of_a_tables_characters_crashes_the_reader, ON_HOST) {
    Random random = {1};
    int loaded = 0;
    for (int trial = 0; trial < 3000; trial++) {
        ND_SCOPE;
        static const char alphabet[] = "0112,,,;.\"\n\n\r\t -e#a\xc2\xa0";
        char text[24];
        size_t length = 1 + (size_t)random_below(&random, sizeof text);
        for (size_t item = 0; item < length; item++) {
            text[item] = alphabet[random_below(&random, sizeof alphabet - 1)];
        }
        if (nd_load_array(file_with(text, length)) != NULL) {
            loaded++;
        } else {
            CHECK_ERROR(true, ND_ERROR_FORMAT, "given: ");
        }
    }
    ck_assert_int_gt(loaded, 100);
}
