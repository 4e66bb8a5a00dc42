/* The public functions of tokenizers. */
#include "tokenizer.h"

#include <ndarray_data.h>
#include <stdlib.h>
#include <string.h>

static void release(void *tokenizer) {
    tokenizer_free(tokenizer);
}

static const NDHandleType tokenizer_type = {"a tokenizer", release};

NDTokenizer *(nd_tokenizer_load)(const char *path, const NDCallOptions *options) {
    Refusal refusal = {0};
    Tokenizer *self = check_path(path, &refusal) ? tokenizer_from_path(path, &refusal) : NULL;
    refusal_report(&refusal, __func__, path, where_of(options));
    return nd_handle(&tokenizer_type, self, .where = where_of(options));
}

NDTokenizer *(nd_tokenizer_from_gguf)(NDDict *model, const NDCallOptions *options) {
    if ((nd_dict_size)(model, options) < 0) {
        return NULL;
    }
    Refusal refusal = {0};
    Tokenizer *self = tokenizer_from_metadata(model, &refusal);
    refusal_report(&refusal, __func__, NULL, where_of(options));
    return nd_handle(&tokenizer_type, self, .where = where_of(options));
}

static NDArray *tokenize(const Tokenizer *self, const char *text, const NDTokenizeOptions *options,
                         Refusal *refusal) {
    if (text == NULL || options->length < -1) {
        refusal_record(refusal, ND_ERROR_ARGUMENT, "the text is NULL, or its length is negative");
        return NULL;
    }
    size_t length = options->length >= 0 ? (size_t)options->length : strlen(text);
    if (length >= INT32_MAX) {
        refusal_record(refusal, ND_ERROR_ARGUMENT, "the text has %zu bytes; the limit is %d",
                       length, INT32_MAX - 1);
        return NULL;
    }
    int32_t *tokens = refusal_allocate(refusal, length + 1, sizeof *tokens);
    if (tokens == NULL) {
        return NULL;
    }
    tokens[0] = self->bos;
    size_t count = options->add_bos && self->bos != NO_TOKEN;
    count += tokenizer_encode(self, (Bytes){text, length}, options->parse_special, tokens + count,
                              refusal);
    NDArray *array = NULL;
    if (refusal->status == ND_OK) {
        array = nd_from_host(tokens, count * sizeof *tokens, ND_SHAPE((int64_t)count),
                             .dtype = ND_INT32, .ctx = options->ctx, .where = options->where);
    }
    free(tokens);
    return array;
}

NDArray *(nd_tokenize)(NDTokenizer *tokenizer, const char *text, const NDTokenizeOptions *options) {
    READ_OPTIONS(NDTokenizeOptions, options);
    const Tokenizer *self =
        nd_handle_object(__func__, tokenizer, &tokenizer_type, .where = chosen.where);
    Refusal refusal = {0};
    NDArray *tokens = self != NULL ? tokenize(self, text, &chosen, &refusal) : NULL;
    refusal_report(&refusal, __func__, NULL, chosen.where);
    return tokens;
}

/* As doubles, so that a number that is not whole shows. The caller frees them. */
static double *read_numbers(NDArray *tokens, size_t count, const char *where, Refusal *refusal) {
    ND_SCOPE;
    ND_PAUSE;
    double *numbers = refusal_allocate(refusal, count, sizeof *numbers);
    NDArray *on_host = nd_as_in_context(tokens, nd_cpu(0), .where = where);
    NDArray *wide = nd_cast(on_host, ND_FLOAT64, .where = where);
    if (numbers != NULL &&
        nd_to_host(wide, numbers, count * sizeof *numbers, .where = where) != ND_OK) {
        free(numbers);
        return NULL;
    }
    return numbers;
}

static int64_t measure_text(const Tokenizer *self, const double *numbers, size_t count,
                            Refusal *refusal) {
    size_t length = 0;
    for (size_t item = 0; item < count; item++) {
        double number = numbers[item];
        if (!(number >= 0 && number < (double)self->size) || number != (int32_t)number) {
            refusal_record(refusal, ND_ERROR_INDEX, "%.15g is none of the %zu tokens", number,
                           self->size);
            return -1;
        }
        length += self->tokens[(int32_t)number].length;
    }
    return (int64_t)length;
}

static void write_text(const Tokenizer *self, const double *numbers, size_t count, char *text,
                       size_t room) {
    for (size_t item = 0; item < count; item++) {
        const Token *token = &self->tokens[(int32_t)numbers[item]];
        size_t length = token->length < room ? token->length : room;
        text = length > 0 ? mempcpy(text, token->bytes, length) : text;
        room -= length;
    }
    *text = '\0';
}

int64_t(nd_detokenize)(NDTokenizer *tokenizer, NDArray *tokens, char *text, size_t capacity,
                       const NDCallOptions *options) {
    const Tokenizer *self = (nd_handle_object)(__func__, tokenizer, &tokenizer_type, options);
    int64_t count = self != NULL ? (nd_size)(tokens, options) : -1;
    Refusal refusal = {0};
    double *numbers =
        count >= 0 ? read_numbers(tokens, (size_t)count, where_of(options), &refusal) : NULL;
    int64_t length = numbers != NULL ? measure_text(self, numbers, (size_t)count, &refusal) : -1;
    if (length >= 0 && text != NULL && capacity > 0) {
        write_text(self, numbers, (size_t)count, text, capacity - 1);
    }
    free(numbers);
    refusal_report(&refusal, __func__, NULL, where_of(options));
    return length;
}

int64_t(nd_tokenizer_find)(NDTokenizer *tokenizer, const char *text, const NDCallOptions *options) {
    const Tokenizer *self = (nd_handle_object)(__func__, tokenizer, &tokenizer_type, options);
    if (self == NULL) {
        return NO_TOKEN;
    }
    if (text == NULL) {
        (nd_report_error)(__func__, ND_ERROR_ARGUMENT, "the text is NULL", options);
        return NO_TOKEN;
    }
    Bytes bytes = {text, strlen(text)};
    int32_t token = tokenizer_find(self, &self->added, bytes);
    return token != NO_TOKEN ? token : tokenizer_find(self, &self->merged, bytes);
}

int64_t(nd_tokenizer_size)(NDTokenizer *tokenizer, const NDCallOptions *options) {
    const Tokenizer *self = (nd_handle_object)(__func__, tokenizer, &tokenizer_type, options);
    return self != NULL ? (int64_t)self->size : -1;
}
