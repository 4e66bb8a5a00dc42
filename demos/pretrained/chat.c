/* The two chat formats. */
#include "chat.h"

#include "../common/system.h"
#include <stdlib.h>

/* A turn is: start, role, end_of_role, gap, text, end. */
struct ChatFormat {
    const char *start;
    const char *end_of_role;
    const char *gap;
    const char *end;
};

static const ChatFormat formats[] = {
    {"<|start_header_id|>", "<|end_header_id|>", "\n\n", "<|eot_id|>"},
    {"<|im_start|>", "", "\n", "<|im_end|>\n"},
};

const ChatFormat *chat_format(NDTokenizer *tokenizer) {
    for (size_t item = 0; item < sizeof formats / sizeof *formats; item++) {
        if (nd_tokenizer_find(tokenizer, formats[item].start) >= 0) {
            return &formats[item];
        }
    }
    demo_fail(
        "--chat needs a model that has ChatML's <|im_start|> or Llama 3's <|start_header_id|>.");
}

NDArray *chat_open_turn(const ChatFormat *format, NDTokenizer *tokenizer, const char *role,
                        const char *text) {
    char *body = NULL;
    if (asprintf(&body, "%s%s", format->gap, text) < 0) {
        demo_fail("Out of memory.");
    }
    NDArray *heading =
        nd_tokenize(tokenizer, ND_NAME("%s%s%s", format->start, role, format->end_of_role),
                    .parse_special = true, .add_bos = false);
    NDArray *words = nd_tokenize(tokenizer, body, .add_bos = false, .where = "a message");
    free(body);
    return nd_concat(ND_LIST(heading, words), 0);
}

NDArray *chat_close_turn(const ChatFormat *format, NDTokenizer *tokenizer) {
    return nd_tokenize(tokenizer, format->end, .parse_special = true, .add_bos = false);
}
