#include "package/version.h"

#include "core/base/array.h"
#include "core/base/path.h"

#include <stdlib.h>
#include <strings.h>

/* The places of a version's numbers, in the order in which they are compared. */
enum {
    EPOCH,
    RELEASE,
    STAGE = RELEASE + 12, /* alpha is 1, beta 2, a candidate 3 and a final release 4 */
    PRE,
    POST,
    DEV,
    NUMBER_COUNT,
    FINAL = 4
};

#define NOT_DEV INT64_MAX

struct python_version {
    int64_t numbers[NUMBER_COUNT];
    size_t release_end; /* the place after the last one of the release that was written */
    struct label local; /* what follows "+", in one spelling */
    bool is_prefix;     /* it ends in ".*" */
};

static bool take_number(const char **text, int64_t *number)
{
    size_t length = strspn(*text, "0123456789");
    if (!length || length > 18)
        return false;
    *number = strtoll(*text, NULL, 10);
    *text += length;
    return true;
}

static bool is_separator(char c)
{
    return c == '.' || c == '-' || c == '_';
}

/* Reads a part such as ".post2" or "rc". Returns 1 + the index of its word, or 0. */
static size_t take_part(const char **text, const char *const *words, int64_t *number)
{
    const char *at = *text + is_separator(**text);
    for (size_t i = 0; words[i]; i++) {
        if (strncasecmp(at, words[i], strlen(words[i])) != 0)
            continue;
        *text = at + strlen(words[i]);
        *text += is_separator(**text) && is_digit((*text)[1]);
        *number = 0;
        take_number(text, number);
        return i + 1;
    }
    return 0;
}

static bool take_local(const char **text, struct label *local)
{
    struct text out = text_in(local->s, sizeof local->s);
    do {
        const char *start = ++*text;
        while (is_digit(**text) || is_letter(**text))
            ++*text;
        if (*text == start)
            return false;
        if (start + strspn(start, "0123456789") == *text)
            start += strspn(start, "0");
        fatinspect_text_add(&out, ".%.*s", (int)(*text - start), start);
    } while (is_separator(**text));
    return true;
}

static bool read_version(const char *text, struct python_version *version)
{
    static const char *const pres[] = {"alpha", "a",  "beta", "b", "preview",
                                       "pre",   "rc", "c",    NULL};
    static const int64_t stages[] = {FINAL, 1, 1, 2, 2, 3, 3, 3, 3};
    *version = (struct python_version){{[POST] = -1, [DEV] = NOT_DEV}, RELEASE};
    int64_t *numbers = version->numbers;
    text += strspn(text, " \t");
    text += lower(*text) == 'v';
    if (text[strspn(text, "0123456789")] == '!' && take_number(&text, &numbers[EPOCH]))
        text++;
    do {
        if (version->release_end == STAGE || !take_number(&text, &numbers[version->release_end++]))
            return false;
    } while (*text == '.' && is_digit(text[1]) && *text++);
    version->is_prefix = starts_with(text, ".*");
    if (version->is_prefix)
        return !text[2 + strspn(text + 2, " \t")];
    numbers[STAGE] = stages[take_part(&text, pres, &numbers[PRE])];
    if (*text == '-' && is_digit(text[1]) && *text++)
        take_number(&text, &numbers[POST]);
    else
        take_part(&text, (const char *[]){"post", "rev", "r", NULL}, &numbers[POST]);
    if (take_part(&text, (const char *[]){"dev", NULL}, &numbers[DEV]) && numbers[STAGE] == FINAL &&
        numbers[POST] < 0)
        numbers[STAGE] = 0; /* 1.0.dev1 comes before 1.0a1 */
    return (*text != '+' || take_local(&text, &version->local)) && !text[strspn(text, " \t")];
}

/* Compares the numbers before the place `end`. */
static int compare(const struct python_version *a, const struct python_version *b, size_t end)
{
    for (size_t i = 0; i < end; i++)
        if (a->numbers[i] != b->numbers[i])
            return ORDER(a->numbers[i], b->numbers[i]);
    return 0;
}

/* "<V" leaves out the pre-releases of V, unless V is one. */
static bool is_below(const struct python_version *have, struct python_version bound)
{
    if (bound.numbers[STAGE] == FINAL && bound.numbers[DEV] == NOT_DEV) {
        bound.numbers[STAGE] = bound.numbers[POST] < 0 ? 0 : FINAL;
        bound.numbers[DEV] = 0;
    }
    return compare(have, &bound, NUMBER_COUNT) < 0;
}

static enum truth meets_clause(const char *version, const char *clause)
{
    struct python_version have;
    struct python_version bound;
    struct label sign = {""};
    size_t length = strspn(clause, "<>=!~");
    memcpy(sign.s, clause, MIN(length, (size_t)4));
    if (equal(sign.s, "==="))
        return truth_of(!strcasecmp(version, clause + length + strspn(clause + length, " \t")));
    if (!read_version(version, &have) || have.is_prefix || !read_version(clause + length, &bound))
        return IS_MALFORMED;
    int order = compare(&have, &bound, bound.is_prefix ? bound.release_end : NUMBER_COUNT);
    if (equal(sign.s, "==") || equal(sign.s, "!="))
        return truth_of((!order && (!*bound.local.s || !strcasecmp(have.local.s, bound.local.s))) ==
                        (*sign.s == '='));
    if (bound.is_prefix || *bound.local.s)
        return IS_MALFORMED;
    if (equal(sign.s, "~=") && bound.release_end > RELEASE + 1)
        return truth_of(order >= 0 && !compare(&have, &bound, bound.release_end - 1));
    if (equal(sign.s, "<=") || equal(sign.s, ">="))
        return truth_of(*sign.s == '<' ? order <= 0 : order >= 0);
    if (equal(sign.s, "<"))
        return truth_of(is_below(&have, bound));
    /* ">V" leaves out the post-releases of V, unless V is one. */
    bool has_posts = bound.numbers[POST] < 0 && bound.numbers[DEV] == NOT_DEV;
    return equal(sign.s, ">")
               ? truth_of(compare(&have, &bound, has_posts ? POST : NUMBER_COUNT) > 0)
               : IS_MALFORMED;
}

enum truth fatinspect_version_is_in(const char *version, const char *range)
{
    enum truth all = HOLDS;
    for (struct path clause; fatinspect_path_next(&range, ",", &clause);) {
        const char *start = clause.s + strspn(clause.s, " \t");
        enum truth one = *start ? meets_clause(version, start) : HOLDS;
        all = MIN(all, one);
    }
    return all;
}
