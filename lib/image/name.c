#include "image/name.h"

#include "base/array.h"
#include "base/text.h"
#include "image/name_guard.h"

#include <setjmp.h>
#include <stdlib.h>

/* nvcc puts a file's hash in front of static kernels in relocatable code. */
static const char *without_static_prefix(const char *name)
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
    const char *at = without_static_prefix(name);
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

#if HAVE_DEMANGLER

/*
 * The C++ runtime's demangler in the form that streams its output and allocates nothing. A short
 * name can expand exponentially, and unlike __cxa_demangle() this form can be stopped.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __gcclibcxx_demangle_callback(const char *name, void (*write)(const char *, size_t, void *),
                                  void *data);

enum {
    LONGEST_DEMANGLED_NAME = 1024 /* the demangler refuses longer ones, to guard its stack */
};

enum outcome {
    DEMANGLED,
    NOT_UNDERSTOOD,
    TOO_LONG
};

struct output {
    char *text;
    size_t length, limit;
    jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *data)
{
    struct output *output = data;
    if (length > output->limit - output->length)
        longjmp(output->too_long, 1);
    memcpy(output->text + output->length, piece, length);
    output->length += length;
}

static enum outcome run_demangler(const char *name, struct output *output)
{
    output->length = 0;
    if (setjmp(output->too_long))
        return TOO_LONG;
    return __gcclibcxx_demangle_callback(name, append, output) ? NOT_UNDERSTOOD : DEMANGLED;
}

const char *fatinspect_name_demangle(const char *name, struct arena *arena, struct buffer *scratch,
                                     const fatinspect_options *limits, fatinspect_error **error)
{
    const char *mangled = without_static_prefix(name);
    if (!starts_with(mangled, "_Z") || strlen(mangled) > LONGEST_DEMANGLED_NAME)
        return name;
    char copy[LONGEST_DEMANGLED_NAME + 1];
    bool has_packs = fatinspect_name_without_packs(mangled, copy);
    if (fatinspect_name_may_stall(mangled) || (has_packs && fatinspect_name_may_stall(copy)))
        return name;
    if (!fatinspect_buffer_reserve(scratch, limits->max_demangled_size, error))
        return NULL;

    struct output output = {.text = (char *)scratch->data, .limit = limits->max_demangled_size};
    enum outcome outcome = has_packs ? run_demangler(copy, &output) : DEMANGLED;
    if (outcome == DEMANGLED)
        outcome = run_demangler(mangled, &output);
    if (outcome == TOO_LONG) {
        (void)OVER_LIMIT(error, "a demangled name", "max-demangled-size", output.limit);
        return NULL;
    }
    return outcome == DEMANGLED ? fatinspect_arena_string(arena, output.text, output.length, error)
                                : name;
}

#else

const char *fatinspect_name_demangle(const char *name, struct arena *arena, struct buffer *scratch,
                                     const fatinspect_options *limits, fatinspect_error **error)
{
    (void)arena, (void)scratch, (void)limits, (void)error;
    return name;
}

#endif
