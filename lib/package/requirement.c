#include "package/requirement.h"

#include "core/base/array.h"

#include <stdio.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define SPACE " \t"

enum {
    DEEPEST_MARKER = 32
};

struct marker {
    const char *at;
    const char *python;
    unsigned depth;
    struct label *extra; /* if not NULL, any extra counts as chosen, and is stored here */
};

static bool take(struct marker *marker, const char *token)
{
    marker->at += strspn(marker->at, SPACE);
    bool is_next = starts_with(marker->at, token);
    marker->at += is_next ? strlen(token) : 0;
    return is_next;
}

/* Reads a text in quotes, or a variable. HOLDS if its value is known. */
static enum truth take_value(struct marker *marker, struct label *value)
{
    const char *const variables[][2] = {{"os_name", "posix"},
                                        {"sys_platform", "linux"},
                                        {"platform_system", "Linux"},
                                        {"python_version", marker->python}};
    const char *quote = take(marker, "'") ? "'" : take(marker, "\"") ? "\"" : "";
    size_t length = *quote ? strcspn(marker->at, quote) : strspn(marker->at, WORD);
    snprintf(value->s, sizeof value->s, "%.*s", (int)MIN(length, sizeof value->s), marker->at);
    marker->at += length;
    if (*quote)
        return !take(marker, quote) ? IS_MALFORMED : length < sizeof value->s ? HOLDS : MAY_HOLD;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i][1] && equal(value->s, variables[i][0])) {
            snprintf(value->s, sizeof value->s, "%s", variables[i][1]);
            return HOLDS;
        }
    return length ? MAY_HOLD : IS_MALFORMED;
}

static enum truth take_comparison(struct marker *marker)
{
    static const char *const signs[] = {"===", "==", "!=", "<=", ">=", "~=", "<", ">", "in", NULL};
    struct label left;
    struct label right;
    enum truth known = take_value(marker, &left);
    bool is_negated = take(marker, "not");
    const char *const *sign = signs;
    while (*sign && !take(marker, *sign))
        sign++;
    enum truth other = take_value(marker, &right);
    if (!*sign || (is_negated && !equal(*sign, "in")))
        return IS_MALFORMED;
    if (marker->extra && known == MAY_HOLD && equal(left.s, "extra") && other == HOLDS &&
        equal(*sign, "==") && !right.s[strspn(right.s, WORD "-")]) {
        *marker->extra = right;
        return HOLDS;
    }
    if (known != HOLDS || other != HOLDS)
        return MIN(known, other);
    if (equal(*sign, "in"))
        return truth_of((strstr(right.s, left.s) != NULL) != is_negated);
    enum truth as_versions =
        fatinspect_version_is_in(left.s, fatinspect_words("%s%s", *sign, right.s).s);
    if (as_versions != IS_MALFORMED)
        return as_versions;
    return strchr("=!", **sign) ? truth_of(equal(left.s, right.s) == (**sign == '=')) : MAY_HOLD;
}

static enum truth take_marker(struct marker *marker)
{
    enum truth any = DOES_NOT_HOLD;
    enum truth all = HOLDS;
    for (bool goes_on = true; goes_on;) {
        bool is_nested = take(marker, "(");
        marker->depth += is_nested;
        enum truth one = marker->depth > DEEPEST_MARKER ? IS_MALFORMED
                         : is_nested                    ? take_marker(marker)
                                                        : take_comparison(marker);
        if (one == IS_MALFORMED || (is_nested && !take(marker, ")")))
            return IS_MALFORMED;
        marker->depth -= is_nested;
        all = MIN(all, one);
        if (take(marker, "and"))
            continue;
        any = MAX(any, all);
        all = HOLDS;
        goes_on = take(marker, "or");
    }
    return any;
}

void fatinspect_spell_package_name(char *name)
{
    char *out = name;
    for (const char *c = name; *c; c++)
        if (!strchr("-_.", *c))
            *out++ = lower(*c);
        else if (out == name || out[-1] != '-')
            *out++ = '-';
    *out = '\0';
}

static bool take_extras(struct marker *rest, struct requirement *requirement)
{
    struct text extras = text_in(requirement->extras, sizeof requirement->extras);
    for (; *rest->at && *rest->at != ']'; rest->at++)
        if (strchr(WORD "-,", *rest->at))
            fatinspect_text_add(&extras, "%c", *rest->at);
    fatinspect_spell_package_name(requirement->extras);
    return take(rest, "]");
}

bool fatinspect_read_requirement(const char *text, const char *python,
                                 struct requirement *requirement)
{
    struct marker rest = {text + strspn(text, SPACE), python};
    size_t length = strspn(rest.at, WORD "-");
    *requirement = (struct requirement){.applies = HOLDS, .applies_with_extra = HOLDS};
    if (!length || length >= sizeof requirement->name.s)
        return false;
    memcpy(requirement->name.s, rest.at, length);
    fatinspect_spell_package_name(requirement->name.s);
    rest.at += length;
    if (take(&rest, "[") && !take_extras(&rest, requirement))
        return false;
    if (take(&rest, "@")) { /* a URL */
        rest.at += strspn(rest.at, SPACE);
        rest.at += strcspn(rest.at, SPACE);
    }
    bool is_bracketed = take(&rest, "(");
    const char *range = rest.at;
    for (length = 0; *rest.at && strchr(WORD SPACE "<>=!~,*+-", *rest.at); rest.at++) {
        if (length + 1 == sizeof requirement->range)
            return false;
        if (!is_space(*rest.at))
            requirement->range[length++] = *rest.at;
    }
    if (fatinspect_version_is_in("0", fatinspect_words("%.*s", (int)(rest.at - range), range).s) ==
            IS_MALFORMED ||
        (is_bracketed && !take(&rest, ")")))
        return false;
    if (take(&rest, ";")) {
        requirement->applies_with_extra =
            take_marker(&(struct marker){rest.at, python, .extra = &requirement->extra});
        fatinspect_spell_package_name(requirement->extra.s);
        requirement->applies = take_marker(&rest);
    }
    return take(&rest, "") && !*rest.at && requirement->applies != IS_MALFORMED;
}

const char *fatinspect_pinned_version(const struct requirement *requirement)
{
    const char *range = requirement->range;
    return starts_with(range, "==") && !strpbrk(range + 2, "=,*") ? range + 2 : NULL;
}
