#include "core/image/name_guard.h"

#include "core/base/text.h"

enum {
    MOST_DOUBLINGS = 12,
    LARGEST_TABLE = 6 << 20 /* of the 8 MiB that a long name is printed on */
};

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* Nearly all real patterns are a template parameter and little else, which is no walk at all. */
static bool is_costly_pack(const char *at)
{
    if (!starts_with(at, "Dp"))
        return starts_with(at, "sp");
    at += 2 + strspn(at + 2, "PROK");
    if (*at != 'T')
        return true;
    at += 1 + strspn(at + 1, "0123456789");
    return at[0] != '_' || at[1] == 'I';
}

bool fatinspect_name_without_packs(const char *name, char *copy)
{
    bool found = false;
    memcpy(copy, name, strlen(name) + 1);
    for (char *at = copy; *at; at++) {
        if (is_costly_pack(at)) {
            const char *plain = *at == 's' ? "ng" : "VK";
            if (*at == 'D' && is_one_of(at[2], "KVrF"))
                plain = "PV"; /* a run of qualifiers is one component, so this one joins it */
            at[0] = plain[0];
            at[1] = plain[1];
            found = true;
        }
    }
    return found;
}

/* Past a length and that many characters; NULL if they are not there. */
static const char *after_identifier(const char *at)
{
    unsigned length = 0;
    const char *end = at + strspn(at, "0123456789");
    fatinspect_read_dotted(&at, &length, 1);
    return at == end && length && strnlen(at, length) == length ? at + length : NULL;
}

/* Past the identifiers that a name starts with, whose letters cannot be operators. */
static const char *after_own_name(const char *name)
{
    const char *at = name + 2 + (name[2] == 'N');
    for (const char *next; (next = after_identifier(at + (*at == 'L'))); at = next)
        if (name[2] != 'N')
            return next;
    return at;
}

/* Counts the references to earlier components (S_, S1_) or to template parameters (T_, T1_). */
static size_t count_references(const char *at, char letter, const char *ending)
{
    size_t count = 0;
    while ((at = strchr(at, letter))) {
        at++;
        count += starts_with(at + strspn(at, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"), ending);
    }
    return count;
}

/* Whether the copy without packs may number its components otherwise than the name does. */
static bool copy_may_differ(const char *rest)
{
    bool has_exception_list = strstr(rest, "DO") || strstr(rest, "Dw"); /* a qualifier up to an E */
    for (const char *at = rest; *at; at++) {
        bool after_qualifier = is_one_of(at[-1], "KVr") ||
                               (at[-2] == 'D' && is_one_of(at[-1], "ox")) ||
                               (at[-1] == 'E' && has_exception_list);
        if (*at == 'D' && is_costly_pack(at) &&
            (after_qualifier || (at[2] == 'D' && is_one_of(at[3], "oOwxp"))))
            return true;
        /* sizeof... walks its operand too, which is a bare parameter in any real name. */
        if (starts_with(at, "sZ") && !is_one_of(at[2], "TNZ") && !starts_with(at, "sZfp"))
            return true;
    }
    return false;
}

/* The printer keeps 64 bytes on its stack for each pair of a template and a reference to a
 * parameter. */
static bool needs_large_table(const char *rest)
{
    size_t templates = 0;
    size_t references = 0;
    for (const char *at = rest; *at; at++) {
        templates += *at == 'I';
        references += is_one_of(*at, "RO") && is_one_of(at[1], "TS");
    }
    return templates * references > LARGEST_TABLE / 64;
}

bool fatinspect_name_may_stall(const char *name)
{
    const char *rest = after_own_name(name);
    /* In a conversion operator, the arguments of a template parameter are read twice. */
    const char *conversion = strstr(rest, "cv");
    return needs_large_table(rest) ||
           (conversion && count_references(conversion, 'T', "_I") > MOST_DOUBLINGS) ||
           (copy_may_differ(rest) && count_references(rest, 'S', "_") > MOST_DOUBLINGS);
}
