/*
 * Finds the end of PTX text that is directly followed by other text, as in the strings of a Rust
 * program.
 */
#include "core/image/ptx.h"
#include "core/image/ptx_lexer.h"

static bool is_one_of(const struct lexer *lexer, const char *const *words)
{
    while (*words && !token_is(lexer, *words))
        words++;
    return *words;
}

static bool ends_with_its_line(const struct lexer *lexer)
{
    static const char *const words[] = {".address_size", ".file", ".loc", NULL};
    return is_one_of(lexer, words);
}

static bool starts_statement(const struct lexer *lexer)
{
    static const char *const words[] = {".visible", ".extern", ".weak",    ".common", ".entry",
                                        ".func",    ".global", ".const",   ".shared", ".local",
                                        ".tex",     ".pragma", ".section", ".alias",  NULL};
    return is_one_of(lexer, words);
}

/* Moves to the `;` or the `}` that ends a statement. False if the text ends first. */
static bool skip_statement(struct lexer *lexer)
{
    bool is_initialised = false; /* its braces are then followed by a `;` */
    for (bool after_pragma = false; fatinspect_lexer_next(lexer);) {
        is_initialised |= token_is(lexer, "=");
        after_pragma |=
            token_is(lexer, ".pragma"); /* one can stand between a kernel and its body */
        if (token_is(lexer, ";") && !after_pragma)
            return true;
        after_pragma &= !token_is(lexer, ";");
        if (token_is(lexer, "{") && fatinspect_lexer_skip_block(lexer) && !is_initialised)
            return true;
    }
    return false;
}

/* Moves past .version and .target, to the token after them. */
static void skip_header(struct lexer *lexer)
{
    for (int i = 0; i < 3; i++)
        fatinspect_lexer_next(lexer);
    do
        fatinspect_lexer_next(lexer);
    while (fatinspect_lexer_next(lexer) && token_is(lexer, ","));
}

struct ptx_extent fatinspect_ptx_measure(const char *text)
{
    struct lexer lexer = {text};
    const char *end = text;
    for (skip_header(&lexer); *lexer.at; fatinspect_lexer_next(&lexer)) {
        if (ends_with_its_line(&lexer)) {
            lexer.at = end_of_line(lexer.at);
            if (!*lexer.at)
                break;
        } else if (!starts_statement(&lexer) || !skip_statement(&lexer)) {
            break;
        }
        end = lexer.at;
    }
    /* With nothing after it, the last comments are its own. */
    bool only_comments_follow = !fatinspect_lexer_next(&(struct lexer){end});
    end += only_comments_follow ? strlen(end) : strspn(end, "\r\n");
    return (struct ptx_extent){(size_t)(end - text), .may_go_on = !*lexer.at};
}
