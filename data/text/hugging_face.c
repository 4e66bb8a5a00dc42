/* Reading Hugging Face's tokenizer.json, and GPT-2's older pair of files. Whatever would change the
 * tokens, and is not done here, is refused by its name. */
#include "tokenizer.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define END_OF_TEXT "<|endoftext|>"

/* Without any byte-order mark. The caller frees it. */
static char *read_text(const char *path, Refusal *refusal) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        refusal_record(refusal, ND_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    if (!S_ISREG(facts.st_mode) || facts.st_size > LONGEST_FILE) {
        refusal_record(refusal, ND_ERROR_FORMAT, "it is not a plain file of at most %d bytes",
                       LONGEST_FILE);
        return NULL;
    }
    size_t size = (size_t)facts.st_size;
    FILE *file = fopen(path, "rbe");
    char *text = file != NULL ? refusal_allocate(refusal, size + 1, 1) : NULL;
    if (text == NULL || fread(text, 1, size, file) < size) {
        refusal_record(refusal, ND_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    } else if (strlen(text) < size) {
        refusal_record(refusal, ND_ERROR_FORMAT, "it is not UTF-8 text");
    } else if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) {
        memmove(text, text + 3, size - 2);
    }
    if (file != NULL) {
        fclose(file);
    }
    if (refusal->status != ND_OK) {
        free(text);
        return NULL;
    }
    return text;
}

static json_t *read_json(const char *path, Refusal *refusal) {
    char *text = read_text(path, refusal);
    if (text == NULL) {
        return NULL;
    }
    json_error_t error;
    json_t *value = json_loads(text, 0, &error);
    free(text);
    if (value == NULL) {
        refusal_record(refusal, ND_ERROR_FORMAT, "its JSON cannot be read at line %d: %s",
                       error.line, error.text);
    }
    return value;
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

static bool has_type(const json_t *part, const char *type) {
    return strcmp(text_of(part, "type"), type) == 0;
}

static bool is_absent(const json_t *value) {
    return value == NULL || json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_number(value) && json_number_value(value) == 0);
}

/* The list of keys ends with NULL. */
static bool check_unused(const json_t *part, const char *const *keys, Refusal *refusal) {
    for (; *keys != NULL; keys++) {
        const json_t *value = json_object_get(part, *keys);
        if (!is_absent(value)) {
            return BAD_FORMAT(refusal, "it uses %s%s%s, which is not supported", *keys,
                              json_is_object(value) ? " of type " : "", text_of(value, "type"));
        }
    }
    return true;
}
#define CHECK_UNUSED(part, refusal, ...)                                                           \
    check_unused(part, (const char *[]){__VA_ARGS__, NULL}, refusal)

static bool add_pre_tokenizer(Tokenizer *self, const json_t *part, Refusal *refusal) {
    if (has_type(part, "ByteLevel")) {
        return CHECK_UNUSED(part, refusal, "add_prefix_space") &&
               (json_is_false(json_object_get(part, "use_regex")) ||
                tokenizer_add_splitter(self, GPT2_WORDS, refusal));
    }
    if (has_type(part, "Digits")) {
        bool takes_each = json_is_true(json_object_get(part, "individual_digits"));
        return tokenizer_add_splitter(self, takes_each ? EACH_DIGIT : EACH_DIGIT "+", refusal);
    }
    const char *pattern = text_of(json_object_get(part, "pattern"), "Regex");
    if (has_type(part, "Split") && *pattern != '\0' &&
        strcmp(text_of(part, "behavior"), "Isolated") == 0) {
        return tokenizer_add_splitter(self, pattern, refusal);
    }
    return BAD_FORMAT(refusal, "its pre-tokenizer %.40s%s%.40s is not supported",
                      text_of(part, "type"), has_type(part, "Split") ? " with the behavior " : "",
                      text_of(part, "behavior"));
}

/* A part is either one step or a Sequence, which has its steps under that key. NULL past the last.
 */
static const json_t *step_of(const json_t *part, const char *key, size_t number) {
    if (has_type(part, "Sequence")) {
        return json_array_get(json_object_get(part, key), number);
    }
    return number == 0 && json_is_object(part) ? part : NULL;
}

static bool read_pre_tokenizers(Tokenizer *self, const json_t *part, Refusal *refusal) {
    const json_t *last = NULL;
    const json_t *step = NULL;
    for (size_t item = 0; (step = step_of(part, "pretokenizers", item)) != NULL; item++) {
        if (has_type(last, "ByteLevel")) { /* the later ones would see the bytes' spellings */
            return BAD_FORMAT(refusal, "a pre-tokenizer after ByteLevel is not supported");
        }
        if (!add_pre_tokenizer(self, step, refusal)) {
            return false;
        }
        last = step;
    }
    return has_type(last, "ByteLevel") ||
           BAD_FORMAT(refusal, "it has no ByteLevel pre-tokenizer, so it is not byte-level BPE");
}

/* A template may put one token in front of the text. */
static bool read_template(Tokenizer *self, const json_t *part, Refusal *refusal) {
    const json_t *pieces = json_object_get(part, "single");
    size_t count = json_array_size(pieces);
    const json_t *first = json_object_get(json_array_get(pieces, 0), "SpecialToken");
    const json_t *entry =
        json_object_get(json_object_get(part, "special_tokens"), text_of(first, "id"));
    const json_t *ids = json_object_get(entry, "ids");
    json_int_t bos =
        json_array_size(ids) == 1 ? json_integer_value(json_array_get(ids, 0)) : NO_TOKEN;
    bool has_bos = bos >= 0 && (size_t)bos < self->size;
    if (count != 1U + has_bos ||
        json_object_get(json_array_get(pieces, count - 1), "Sequence") == NULL) {
        return BAD_FORMAT(refusal, "its TemplateProcessing adds more than one token before a text");
    }
    self->bos = has_bos ? (int32_t)bos : NO_TOKEN;
    return true;
}

static bool read_post_processors(Tokenizer *self, const json_t *part, Refusal *refusal) {
    const json_t *step = NULL;
    bool is_read = true;
    for (size_t item = 0; is_read && (step = step_of(part, "processors", item)) != NULL; item++) {
        is_read = has_type(step, "TemplateProcessing")
                      ? read_template(self, step, refusal)
                      : has_type(step, "ByteLevel") ||
                            BAD_FORMAT(refusal, "its post-processor %.40s is not supported",
                                       text_of(step, "type"));
    }
    return is_read;
}

static json_int_t number_of(const json_t *value) {
    return json_is_integer(value) ? json_integer_value(value) : NO_TOKEN;
}

static bool read_added_tokens(Tokenizer *self, const json_t *list, Refusal *refusal) {
    bool is_read = true;
    for (size_t item = 0; item < json_array_size(list) && is_read; item++) {
        const json_t *token = json_array_get(list, item);
        bool is_special = json_is_true(json_object_get(token, "special"));
        is_read = CHECK_UNUSED(token, refusal, "single_word", "lstrip", "rstrip") &&
                  tokenizer_set_token(self, number_of(json_object_get(token, "id")),
                                      bytes_of(json_object_get(token, "content")),
                                      is_special ? TOKEN_SPECIAL : TOKEN_ADDED, refusal);
    }
    return is_read;
}

/* The added tokens come first, and may be listed again here. */
static bool read_vocabulary(Tokenizer *self, json_t *vocabulary, Refusal *refusal) {
    const char *spelling = NULL;
    json_t *value = NULL;
    json_object_foreach(vocabulary, spelling, value) {
        json_int_t number = number_of(value);
        bool is_added =
            number >= 0 && (size_t)number < self->size && self->tokens[number].kind >= TOKEN_ADDED;
        if (!is_added && !tokenizer_set_token(self, number, (Bytes){spelling, strlen(spelling)},
                                              TOKEN_MERGED, refusal)) {
            return false;
        }
    }
    return true;
}

/* One more than the greatest number. Numbers may be left out, but not so many that a small file
 * could ask for a large table. */
static size_t vocabulary_size(json_t *vocabulary, const json_t *added) {
    json_int_t greatest = NO_TOKEN;
    const char *spelling = NULL;
    json_t *value = NULL;
    json_object_foreach(vocabulary, spelling, value) {
        greatest = number_of(value) > greatest ? number_of(value) : greatest;
    }
    for (size_t item = 0; item < json_array_size(added); item++) {
        json_int_t number = number_of(json_object_get(json_array_get(added, item), "id"));
        greatest = number > greatest ? number : greatest;
    }
    size_t most = 2 * (json_object_size(vocabulary) + json_array_size(added));
    return (size_t)greatest + 1 < most ? (size_t)greatest + 1 : most;
}

static Tokenizer *from_description(const json_t *root, Refusal *refusal) {
    const json_t *model = json_object_get(root, "model");
    const json_t *added = json_object_get(root, "added_tokens");
    json_t *vocabulary = json_object_get(model, "vocab");
    bool is_bpe =
        has_type(model, "BPE") || (has_type(model, "") && json_object_get(model, "merges") != NULL);
    if (!is_bpe) {
        refusal_record(refusal, ND_ERROR_FORMAT,
                       "its model is %.40s, and only byte-level BPE is supported",
                       has_type(model, "") ? "not named" : text_of(model, "type"));
        return NULL;
    }
    Tokenizer *self = tokenizer_create(vocabulary_size(vocabulary, added), refusal);
    if (self != NULL &&
        CHECK_UNUSED(model, refusal, "byte_fallback", "dropout", "continuing_subword_prefix",
                     "end_of_word_suffix") &&
        CHECK_UNUSED(root, refusal, "normalizer") &&
        read_pre_tokenizers(self, json_object_get(root, "pre_tokenizer"), refusal) &&
        read_post_processors(self, json_object_get(root, "post_processor"), refusal) &&
        read_added_tokens(self, added, refusal) && read_vocabulary(self, vocabulary, refusal) &&
        tokenizer_finish(self, json_object_get(model, "merges"), refusal)) {
        self->takes_whole_words = json_is_true(json_object_get(model, "ignore_merges"));
        return self;
    }
    tokenizer_free(self);
    return NULL;
}

static json_t *read_merge_lines(const char *path, Refusal *refusal) {
    char *text = read_text(path, refusal);
    json_t *merges = text != NULL ? json_array() : NULL;
    char *rest = text;
    for (char *line = NULL; merges != NULL && (line = strtok_r(rest, "\r\n", &rest)) != NULL;) {
        if (strncmp(line, "#version", strlen("#version")) != 0 &&
            json_array_append_new(merges, json_string_nocheck(line)) != 0) {
            refusal_record(refusal, ND_ERROR_MEMORY, "out of host memory");
        }
    }
    free(text);
    return merges;
}

static const char *path_in(char path[PATH_MAX], const char *folder, const char *name) {
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return path;
}

/* These two files leave the rest to be as GPT-2 has it. */
static json_t *describe_gpt2(const char *folder, Refusal *refusal) {
    char path[PATH_MAX];
    json_t *vocabulary = read_json(path_in(path, folder, "vocab.json"), refusal);
    json_t *merges = read_merge_lines(path_in(path, folder, "merges.txt"), refusal);
    json_t *end = json_object_get(vocabulary, END_OF_TEXT);
    json_t *added = end == NULL ? json_array()
                                : json_pack("[{s:O, s:s, s:b}]", "id", end, "content", END_OF_TEXT,
                                            "special", true);
    json_t *root = json_pack("{s:{s:O, s:O}, s:O, s:{s:s}}", "model", "vocab", vocabulary, "merges",
                             merges, "added_tokens", added, "pre_tokenizer", "type", "ByteLevel");
    json_decref(vocabulary);
    json_decref(merges);
    json_decref(added);
    if (root == NULL) {
        refusal_record(refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    return root;
}

static json_t *describe(const char *given, Refusal *refusal) {
    char path[PATH_MAX];
    struct stat facts;
    if (stat(given, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
        return read_json(given, refusal);
    }
    bool has_older_files = stat(path_in(path, given, "tokenizer.json"), &facts) != 0 &&
                           stat(path_in(path, given, "vocab.json"), &facts) == 0;
    return has_older_files ? describe_gpt2(given, refusal)
                           : read_json(path_in(path, given, "tokenizer.json"), refusal);
}

Tokenizer *tokenizer_from_path(const char *path, Refusal *refusal) {
    json_t *root = describe(path, refusal);
    Tokenizer *self = refusal->status == ND_OK ? from_description(root, refusal) : NULL;
    json_decref(root);
    return self;
}
