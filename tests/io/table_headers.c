/* Which lines of a table are its header, its units and its totals; and names that are saved. */
#include "io/tables.h"

static const char asks[] = "give .header = ND_HEADER_PRESENT or ND_HEADER_ABSENT";

TEST(a_header_as_r_writes_it_is_no_row_of_data, EACH_DEVICE) {
    CHECK_VALUES(LOAD("\"\",\"1\",\"2\"\n\"V1\",0.5,1.25\n", .names = ND_NAMES("1", "2")), 0.5,
                 1.25);
    CHECK_VALUES(LOAD("\"\";\"1\";\"2\"\n\"V1\";3;4\n", .names = ND_NAMES("2")), 4);
    CHECK_VALUES(LOAD("\"\",\"1\",\"2\"\n\"1\",5,6\n\"2\",7,8\n"), 1, 5, 6, 2, 7, 8);
    CHECK_VALUES(LOAD(",1,2\nV1,3,4\n", .names = ND_NAMES("1", "2")), 3, 4);
    CHECK_VALUES(LOAD("\"10\",\"20\"\n3,4\n"), 3, 4);
    CHECK_VALUES(LOAD("\"10\",\"20\"\n\"3\",\"4\"\n"), 10, 20, 3, 4);
}

TEST(the_line_that_holds_the_names_is_the_header, EACH_DEVICE) {
    const char *days = "Month,Day,2001,2002\n1,1,5.5,6\n1,2,7,8\n";
    CHECK_VALUES(LOAD(days, .names = ND_NAMES("Day", "2002")), 1, 6, 2, 8);
    CHECK_ERROR(LOAD(days, .names = ND_NAMES("Day", "2003")) == NULL, ND_ERROR_KEY,
                "the header has 'Month'");
    CHECK_VALUES(LOAD("Rain\ncity,0.5,7\nRome,3,4\n", .names = ND_NAMES("0.5")), 3);
    CHECK_VALUES(LOAD("Source,Survey\ncity,2023\nRome,3\n", .names = ND_NAMES("2023")), 3);
    CHECK_VALUES(LOAD("Author,Ann\nDevice,X\ntime,volt\n1,2\n", .names = ND_NAMES("volt")), 2);
    CHECK_VALUES(LOAD("2024\nDay,2001\n1,5\n2,6\n", .names = ND_NAMES("2001")), 5, 6);
    CHECK_VALUES(LOAD("K,Na\n1,2\n"), 1, 2);
    CHECK_VALUES(LOAD("2001,2002\n3,4\n", .names = ND_NAMES("2002")), 4);
    CHECK_ERROR(LOAD("1,7\n2,3\n", .names = ND_NAMES("7")) == NULL, ND_ERROR_KEY, "no header");
    CHECK_ERROR(LOAD("n,x\nAnn,7\nBob,3\n", .names = ND_NAMES("7")) == NULL, ND_ERROR_KEY,
                "has 'n'");
}

TEST(years_below_titles_load_by_name_or_with_a_keyword, EACH_DEVICE) {
    const char *export = "\"Data Source\",\"X\",\n\n\"Updated\",\"2020-01-01\",\n\n"
                         "\"Country\",\"Code\",\"2001\",\"2002\",\n"
                         "\"Aruba\",\"ABW\",\"1.5\",\"2.5\",\n\"Chad\",\"TCD\",\"\",\"4\",\n";
    CHECK_VALUES(LOAD(export, .names = ND_NAMES("2002")), 2.5, 4);
    CHECK_VALUES(LOAD(export, .names = ND_NAMES("2002"), .header = ND_HEADER_PRESENT), 2.5, 4);
    CHECK_VALUES(LOAD(export, .names = ND_NAMES("3"), .header = ND_HEADER_PRESENT), 2.5, 4);
    REFUSED(export, "line 5, column 1: this line may be", .names = ND_NAMES("3"));
}

TEST(a_first_row_that_may_be_the_header_gets_a_question, EACH_DEVICE) {
    const char *years = "country,2023,2024\nChad,15,17\nPeru,33,34\n";
    REFUSED(years, asks, .names = ND_NAMES("1", "2"));
    CHECK_VALUES(LOAD(years, .names = ND_NAMES("1"), .header = ND_HEADER_PRESENT), 15, 33);
    CHECK_VALUES(LOAD(years, .names = ND_NAMES("1"), .header = ND_HEADER_ABSENT), 2023, 15, 33);
    REFUSED("country,2023\nChad,1.5\n", asks, .names = ND_NAMES("1"));
    REFUSED("age,10,25\nA,1.5,2.5\n", asks, .names = ND_NAMES("1"));
    REFUSED("sample,400,410,420\nA,1,5,2\n", asks, .names = ND_NAMES("1"));
    REFUSED("Month,Day,7,3\n1,1,5,6\n1,2,7,8\n", asks, .names = ND_NAMES("3"));
    REFUSED(",2023,2024\n0,5,6\n1,7,8\n", asks);
}

TEST(a_first_row_like_the_rest_is_data, ON_HOST) {
    CHECK_VALUES(LOAD("2023,2024\n0.5,1.5\n"), 2023, 2024, 0.5, 1.5);
    CHECK_VALUES(LOAD("1,,3\n4.5,5.5,6.5\n"), 1, NAN, 3, 4.5, 5.5, 6.5);
    CHECK_VALUES(LOAD("2020-01-01,5,6\n2020-01-02,7.5,9.5\n", .names = ND_NAMES("1")), 5, 7.5);
    CHECK_VALUES(LOAD("Ann,31,1.5\nBob,45,1.75\n", .names = ND_NAMES("1")), 31, 45);
    CHECK_VALUES(LOAD("Ann,1990,2010\nBob,1985,2003\n", .names = ND_NAMES("1")), 1990, 1985);
    CHECK_VALUES(LOAD("a,2,4,6\nb,3,6,9\n", .names = ND_NAMES("3")), 6, 9);
    CHECK_VALUES(LOAD("item,price\nsofa,2000\nlamp,35\n", .names = ND_NAMES("1")), 2000, 35);
}

TEST(words_below_the_header_are_passed_over_only_if_they_are_units, EACH_DEVICE) {
    const char *const damaged[] = {"missing,missing", "error,timeout", "(missing),n.d.",
                                   "kg,broken"};
    for (size_t item = 0; item < sizeof damaged / sizeof *damaged; item++) {
        const char *text = ND_NAME("a,b\n%s\n1,2\n3,4\n", damaged[item]);
        REFUSED(text, "line 2, column 1");
        REFUSED(text, "line 2, column 2", .names = ND_NAMES("b"));
    }
    REFUSED("a\nmissing\n1\n", "line 2, column 1");
    const char *const units[] = {"m/s^2,%", "°C,µg/l", "[sheep],(per farm)", "-,kWh", "mm,mm"};
    for (size_t item = 0; item < sizeof units / sizeof *units; item++) {
        const char *text = ND_NAME("a,b\n%s\n1,2\n3,4\n", units[item]);
        CHECK_VALUES(nd_dict_get(nd_load(text_file(text)), "b"), 2, 4);
        CHECK_VALUES(LOAD(text, .names = ND_NAMES("b")), 2, 4);
    }
    CHECK_VALUES(nd_dict_get(nd_load(text_file("Results, final\na,b\n1,2\n")), "b"), 2);
    CHECK_VALUES(nd_dict_get(nd_load(text_file("Results\nweight\n1\n")), "weight"), 1);
}

TEST(a_total_is_noticed_by_its_label_or_its_sums, ON_HOST) {
    const char *world = "n,x,y\nChad,1.5,10\nPeru,2,30\nWorld,3.5,40\n";
    REFUSED(world, "line 4, column 1: the last row may be a total", .names = ND_NAMES("x"));
    CHECK_VALUES(LOAD(world, .names = ND_NAMES("x"), .max_rows = 3), 1.5, 2, 3.5);
    REFUSED("id,x\n1,10\n2,30\n,40\n", "may be a total");
    REFUSED("x,n\n1,Ann\n4,Bob\n2.5,Average:\n", "column 2: the last row", .names = ND_NAMES("x"));
    CHECK_VALUES(LOAD("n,x\nAnn,1\nBob,2\nCy,3\n", .names = ND_NAMES("x")), 1, 2, 3);
    CHECK_VALUES(LOAD("n,x\nmean,1\nmax,2\nmean,5\n", .names = ND_NAMES("x")), 1, 2, 5);
    CHECK_VALUES(LOAD("10,1\n30,2\n40,3\n"), 10, 1, 30, 2, 40, 3);
}

TEST(decimal_commas_in_one_column_are_noticed_by_a_leading_zero, ON_HOST) {
    REFUSED("1,5\n2,05\n", "line 2, column 2: ',' may be part of a number");
    REFUSED("1,5\n-0,5\n", "',' may be part of a number");
    CHECK_VALUES(LOAD("1,5\n2,05\n", .delimiter = ','), 1, 5, 2, 5);
    CHECK_VALUES(LOAD("1,5\n2,0\n"), 1, 5, 2, 0);
}

TEST(a_name_that_looks_like_a_formula_is_saved_as_text, EACH_DEVICE) {
    static const char *const names[][2] = {
        {"=1+1", "\"'=1+1\""},  {"@SUM(A1)", "'@SUM(A1)"}, {"+x", "'+x"},       {"-1", "'-1"},
        {"\tx", "\"'\tx\""},    {"\rx", "\"'\rx\""},       {"'=x", "\"''=x\""}, {"'x", "'x"},
        {"{\"a", "\"{\"\"a\""}, {"<html>", "\"<html>\""},  {"BMI", "BMI"}};
    for (size_t item = 0; item < 2 * sizeof names / sizeof *names; item++) {
        const char *path = scratch_path(item % 2 == 0 ? "a.csv" : "a.tsv");
        const char *name = names[item / 2][0];
        NDDict *columns = nd_dict();
        nd_dict_set(columns, name, VECTOR(-1, 2));
        nd_save(path, columns);
        char text[64] = "";
        read_file(path, text, sizeof text - 1);
        ck_assert_str_eq(text, ND_NAME("%s\n-1.0\n2.0\n", names[item / 2][1]));
        check_same_arrays(nd_load(path), columns);
        nd_dict_set(columns, "=b", VECTOR(3, 4));
        nd_save(path, columns);
        check_same_arrays(nd_load(path), columns);
        CHECK_VALUES(nd_load_array(path, .names = ND_NAMES(name)), -1, 2);
    }
}

TEST(a_name_that_would_not_load_back_is_refused, ON_HOST) {
    static const char *const names[][2] = {
        {" =1+x", "spaces"}, {"x ", "spaces"}, {"a\033b", "control"}};
    for (size_t item = 0; item < sizeof names / sizeof *names; item++) {
        NDDict *columns = nd_dict();
        nd_dict_set(columns, names[item][0], VECTOR(1));
        CHECK_ERROR(nd_save(scratch_path("a.csv"), columns), ND_ERROR_ARGUMENT, names[item][1]);
    }
}
