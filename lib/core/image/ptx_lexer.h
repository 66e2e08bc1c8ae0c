/* Splits PTX text into tokens. The text must end with a NUL. */
#pragma once

#include "core/base/bytes.h"

struct lexer {
    const char *at;     /* just after the token */
    struct bytes token; /* a word, number, string or single character; empty at the end */
};

/* Moves to the next token, past spaces and comments. False at the end. */
bool fatinspect_lexer_next(struct lexer *lexer);
/* With `{` as the token, moves to the `}` that closes it. False if there is none. */
bool fatinspect_lexer_skip_block(struct lexer *lexer);
/* The token as a number, held to 32 bits; 0 if it is none. */
uint32_t fatinspect_lexer_number(const struct lexer *lexer);

static inline bool token_is(const struct lexer *lexer, const char *word)
{
    return lexer->token.size == strlen(word) && bytes_match(lexer->token, 0, word, strlen(word));
}

static inline const char *end_of_line(const char *at)
{
    return at + strcspn(at, "\r\n");
}
