/* How a model's chats are marked up: in ChatML, or as Llama 3's are. */
#ifndef DEMOS_CHAT_H
#define DEMOS_CHAT_H

#include <ndarray_data.h>

typedef struct ChatFormat ChatFormat;

/* It tells them apart by their special tokens, and exits if the model has neither. */
const ChatFormat *chat_format(NDTokenizer *tokenizer);

/* The tokens that open a turn of "system", "user" or "assistant", and those of its text. That stays
 * text, even where it spells a special token. */
NDArray *chat_open_turn(const ChatFormat *format, NDTokenizer *tokenizer, const char *role,
                        const char *text);

/* The tokens that close one. A model ends its answer with the first of them. */
NDArray *chat_close_turn(const ChatFormat *format, NDTokenizer *tokenizer);

#endif
