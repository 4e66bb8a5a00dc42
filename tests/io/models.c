/* GGUF files, and safetensors in shards. */
#include "io/helpers.h"

#include "io/gguf_builder.h"

TEST(a_gguf_file_gives_its_tensors_as_stored_and_its_metadata_as_text, EACH_DEVICE) {
    GgufFile file = gguf_sample();
    for (int is_gzipped = 0; is_gzipped < 2; is_gzipped++) {
        NDDict *model =
            nd_load((is_gzipped ? gzipped_file_with : file_with)(file.bytes, file.size));
        ck_assert_str_eq(nd_dict_name(model, 0), "weight");
        ck_assert(nd_dtype(nd_dict_get(model, "weight")) == ND_Q8_0);
        CHECK_VALUES(
            nd_index(nd_dequantize(nd_dict_get(model, "weight")), ND_AT(0), ND_RANGE(0, 2)), -8,
            -7.5);
        CHECK_SHAPE(nd_dict_get(model, "bias"), 3, 2);
        CHECK_VALUES(nd_dict_get(model, "bias"), 0, 1, 2, 3, 4, 5);
        ck_assert_str_eq(nd_dict_metadata(model, "first.value"), "0.25");
        ck_assert_str_eq(nd_dict_metadata(model, "nested"), "[[-7],[true,false]]");
        ck_assert_str_eq(nd_dict_metadata(model, "tokenizer.ggml.model"), "gpt2");
        ck_assert_str_eq(nd_dict_metadata(model, "tokenizer.ggml.merges"), "[\"a b\"]");
    }
    NDArray *values = nd_load_array(file_with(file.bytes, file.size), .names = ND_NAMES("weight"),
                                    .dtype = ND_FLOAT16);
    ck_assert(nd_dtype(values) == ND_FLOAT16);
    CHECK_VALUES(nd_max(values), 7.5);
}

static const char *changed(size_t place, int64_t number, size_t size) {
    GgufFile file = gguf_sample();
    memcpy(file.bytes + place, &number, size);
    return file_with(file.bytes, file.size);
}

static size_t place_after(const char *text) {
    GgufFile file = gguf_sample();
    return (size_t)((uint8_t *)memmem(file.bytes, file.size, text, strlen(text)) - file.bytes) +
           strlen(text);
}

#define REFUSED(path, words) CHECK_ERROR(nd_load(path) == NULL, ND_ERROR_FORMAT, words)

TEST(what_a_gguf_file_has_and_we_lack_is_refused_by_name, ON_HOST) {
    size_t type = gguf_sample().first_type;
    REFUSED(changed(type, 13, 4), "tensor 'weight': its block format is Q5_K");
    CHECK_SHAPE(nd_load_array(changed(type, 13, 4), .names = ND_NAMES("bias")), 3, 2);
    REFUSED(changed(type, 999, 4), "number 999");
    REFUSED(changed(4, 1, 4), "version 1");
    REFUSED(changed(4, 3 << 24, 4), "big-endian");
    REFUSED(changed(place_after("split.count") + 4, 3, 2), "only a part");
}

TEST(a_gguf_files_sizes_are_checked_before_anything_is_allocated, ON_HOST) {
    GgufFile file = gguf_sample();
    const int64_t huge = INT64_C(1) << 40;
    REFUSED(changed(8, huge, 8), "too small to hold");
    REFUSED(changed(16, huge, 8), "too small to hold");
    REFUSED(changed(file.first_key, huge, 8), "the limit is 65535");
    REFUSED(changed(place_after("nested") + 8, huge, 8), "too small to hold");
    REFUSED(changed(place_after("nested"), 13, 4), "no type of value 13");
    REFUSED(changed(place_after("<s>") - 1, 0xFF, 1), "not UTF-8");
    REFUSED(changed(file.first_axes, 9, 4), "9 axes");
    REFUSED(changed(file.first_axes + 4, 33, 8), "a multiple of 32");
    REFUSED(changed(file.first_axes + 12, huge, 8), "too small to hold");
    REFUSED(changed(file.first_type + 4, 8, 8), "overlaps another");
    REFUSED(changed(file.first_type + 4, -1, 8), "overlaps another");
    for (size_t size = 8; size < file.size; size++) {
        REFUSED(file_with(file.bytes, size), "cut off");
    }
}

static void save_shards(void) {
    NDDict *first = dict_of(VECTOR(1, 2));
    nd_dict_set(first, "other", VECTOR(3));
    nd_save(scratch_path("1.safetensors"), first);
    NDDict *second = nd_dict();
    nd_dict_set(second, "last", VECTOR(4));
    nd_save(scratch_path("2.safetensors"), second);
}

#define INDEX(entries)                                                                             \
    FILE_WITH("{\n  \"metadata\": {\"total_size\": 16},\n \"weight_map\": {" entries "}}")

TEST(an_index_loads_its_shards_in_its_own_order, ON_HOST) {
    save_shards();
    const char *path = INDEX(
        "\"other\": \"1.safetensors\", \"last\": \"2.safetensors\", \"only\": \"1.safetensors\"");
    NDDict *model = nd_load(path, .dtype = ND_FLOAT64);
    ck_assert_int_eq(nd_dict_size(model), 3);
    ck_assert_str_eq(nd_dict_name(model, 1), "last");
    ck_assert(nd_dtype(nd_dict_get(model, "last")) == ND_FLOAT64);
    CHECK_VALUES(nd_dict_get(model, "only"), 1, 2);
    CHECK_VALUES(nd_load_array(INDEX("\"a\": \"missing\", \"last\": \"2.safetensors\""),
                               .names = ND_NAMES("last")),
                 4);
}

TEST(an_index_that_starts_with_other_keys_is_known_by_its_name, ON_HOST) {
    save_shards();
    rename(FILE_WITH("{\"a note that is longer than most\": 1, \"weight_map\": {\"last\": "
                     "\"2.safetensors\"}}"),
           scratch_path("m.index.json"));
    CHECK_VALUES(nd_load_array(scratch_path("m.index.json")), 4);
}

TEST(an_index_that_does_not_fit_its_shards_is_refused, ON_HOST) {
    save_shards();
    CHECK_ERROR(nd_load(INDEX("\"a\": \"missing\"")) == NULL, ND_ERROR_FILE, "the shard missing: ");
    REFUSED(INDEX("\"last\": \"1.safetensors\""), "it lacks 'last'");
    REFUSED(INDEX("\"last\": \"../2.safetensors\""), "not a file beside the index");
    REFUSED(INDEX("\"last\": \"given\""), "the shard given: it is JSON");
    REFUSED(INDEX("\"last\": "), "at line 3");
    REFUSED(FILE_WITH("{\"metadata\": 1}"), "no weight_map");
}
