#include "core/image/name.h"

#include "core/base/array.h"
#include "core/base/text.h"

const char *fatinspect_name_without_prefix(const char *name)
{
    const char *mangled = starts_with(name, "__nv_static_") ? strstr(name, "__Z") : NULL;
    return mangled ? mangled + 1 : name;
}

/* Anonymous namespaces hold a hash, and those of CUB and Thrust their version and the arch list. */
static bool changes_with_the_build(const char *component)
{
    static const char *const versioned[] = {"CUB_", "THRUST_", "_V_"};
    for (size_t i = 0; i < COUNT_OF(versioned); i++)
        if (starts_with(component, versioned[i]) && is_digit(component[strlen(versioned[i])]))
            return true;
    return starts_with(component, "_GLOBAL__N") || starts_with(component, "_INTERNAL_");
}

/* Reads one part of a mangled name, and moves to its letters. Returns 0 if there is none. */
static size_t read_component(const char **at)
{
    size_t length = 0;
    const char *letters = *at + (**at == 'L');
    while (is_digit(*letters) && length < UINT16_MAX)
        length = length * 10 + (size_t)(*letters++ - '0');
    if (!length || strnlen(letters, length) < length)
        return 0;
    *at = letters;
    return length;
}

/* Parameters follow the name of a function. For a template, the result `void` comes first. */
bool fatinspect_name_may_be_kernel(const char *name)
{
    if (!starts_with(name, "_Z"))
        return false;
    for (const char *at = name; *at; at++)
        if (!is_letter(*at) && !is_digit(*at) && !strchr("_$", *at))
            return false;
    bool nested = name[2] == 'N';
    const char *start = name + 2 + nested;
    start += starts_with(start, "St") ? 2 : 0; /* the namespace std */
    const char *at = start;
    for (size_t length; (nested || at == start) && (length = read_component(&at));)
        at += length;
    if (at == start || *at == 'B') /* a tag of a variable's ABI */
        return false;
    const char *result = *at == 'I' ? strstr(at, "Ev") : NULL;
    return *at == 'I' ? result && result[2] : nested ? *at == 'E' && at[1] : *at != '\0';
}

const char *fatinspect_name_family(const char *name, struct arena *arena, fatinspect_error **error)
{
    const char *at = fatinspect_name_without_prefix(name);
    if (!starts_with(at, "_Z"))
        return name;
    at += 2;
    bool nested = *at == 'N';
    at += nested;

    char family[512];
    size_t used = 0;
    do {
        size_t length = read_component(&at);
        if (!length || used + 2 + length > sizeof family)
            break;
        if (!changes_with_the_build(at)) {
            if (used) {
                family[used++] = ':';
                family[used++] = ':';
            }
            memcpy(family + used, at, length);
            used += length;
        }
        at += length;
    } while (nested);
    return used ? fatinspect_arena_string(arena, family, used, error) : name;
}

const char *fatinspect_name_stable(const char *name, struct arena *arena, fatinspect_error **error)
{
    enum {
        MOST_DIGITS = 4
    };
    char *stable = fatinspect_arena_copy(arena, fatinspect_name_without_prefix(name), error);
    if (!stable || !starts_with(stable, "_Z"))
        return stable;
    char *out = stable;
    const char *end = stable + strlen(stable);
    for (const char *at = stable; at < end;) {
        const char *component = at;
        size_t length = 0;
        while (is_digit(*component) && component - at < MOST_DIGITS)
            length = length * 10 + (size_t)(*component++ - '0');
        /* Other numbers, and the end of the last identifier, can run into a length. */
        if (length && length <= (size_t)(end - component) && changes_with_the_build(component) &&
            (component + length == end || is_digit(component[length]) ||
             is_letter(component[length]))) {
            *out++ = '*';
            at = component + length;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    return stable;
}
