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
        at += *at == 'L';
        size_t length = 0;
        while (is_digit(*at) && length < sizeof family)
            length = length * 10 + (size_t)(*at++ - '0');
        if (!length || used + 2 + length > sizeof family || strnlen(at, length) < length)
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
