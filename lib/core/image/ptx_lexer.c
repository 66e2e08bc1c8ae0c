#include "core/image/ptx_lexer.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <stdlib.h>

static inline bool in_word(char c)
{
    return is_letter(c) || is_digit(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

/* Returns `at` if no comment starts there. */
static const char *after_comment(const char *at)
{
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
        return at;
    if (at[1] == '/')
        return end_of_line(at);
    for (at += 2; *(at = strchrnul(at, '*')); at++)
        if (at[1] == '/')
            return at + 2;
    return at;
}

static const char *after_string(const char *at)
{
    at += 1 + strcspn(at + 1, "\"\n");
    return at + (*at == '"');
}

bool fatinspect_lexer_next(struct lexer *lexer)
{
    const char *at = lexer->at;
    const char *start;
    do {
        while (is_space(*at))
            at++;
        start = at;
        at = after_comment(at);
    } while (at != start);

    if (*at == '"') {
        at = after_string(at);
    } else if (*at && in_word(*at++)) {
        /* Directives may be run together, as in .param.u64. */
        while (in_word(*at) && !(*start == '.' && *at == '.'))
            at++;
    }
    lexer->at = at;
    lexer->token = (struct bytes){(const uint8_t *)start, (size_t)(at - start)};
    return at != start;
}

bool fatinspect_lexer_skip_block(struct lexer *lexer)
{
    const char *at = lexer->at;
    for (size_t depth = 1; *(at += strcspn(at, "{}/\""));) {
        depth += *at == '{';
        if (*at == '}' && --depth == 0)
            break;
        const char *next = *at == '"' ? after_string(at) : after_comment(at);
        at = next == at ? at + 1 : next;
    }
    lexer->at = at;
    return fatinspect_lexer_next(lexer);
}

uint32_t fatinspect_lexer_number(const struct lexer *lexer)
{
    if (!is_digit(u8_at(lexer->token, 0)))
        return 0;
    unsigned long long number = strtoull((const char *)lexer->token.data, NULL, 0);
    return (uint32_t)MIN(number, UINT32_MAX);
}
