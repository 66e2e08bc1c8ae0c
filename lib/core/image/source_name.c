#include "core/image/source_name.h"

#include "core/base/array.h"

#define HEX_DIGITS "0123456789abcdef"

/* Skips "tmpxft_00001a2b_00000000-6_", with which nvcc starts the names of its temporary files. */
static const char *after_temporary_prefix(const char *name)
{
    if (!starts_with(name, "tmpxft_"))
        return name;
    name += strlen("tmpxft_");
    for (int field = 0; field < 3; field++) {
        name += strspn(name, HEX_DIGITS);
        name += *name == '_' || *name == '-';
    }
    return name;
}

/*
 * A temporary file is named for the source without its ending, which is taken to be ".cu". Empty if
 * `name` has none of the `marks` that follow.
 */
static struct label source_of_temporary(const char *name, const char *const marks[2])
{
    struct label source = {""};
    name = after_temporary_prefix(name);
    const char *end = strstr(name, marks[0]);
    end = end ? end : strstr(name, marks[1]);
    struct text text = text_in(source.s, sizeof source.s);
    if (end && end > name)
        fatinspect_text_add(&text, "%.*s.cu", (int)MIN(end - name, 60), name);
    return source;
}

struct label fatinspect_source_in_module_id(const char *id)
{
    enum {
        HASH_LENGTH = 8
    };
    struct label source = {""};
    char name[256];
    id += *id == '_';
    if (strspn(id, HEX_DIGITS) == HASH_LENGTH && id[HASH_LENGTH] == '_')
        id += HASH_LENGTH + 1;
    unsigned length = 0;
    if (!fatinspect_read_dotted(&id, &length, 1) || *id++ != '_' || length >= sizeof name ||
        strnlen(id, length) < length)
        return source;
    *(char *)mempcpy(name, id, length) = '\0';
    if (ends_with(name, "_cpp1_ii")) /* as before CUDA 11.3 */
        return source_of_temporary(name, (const char *const[]){"_compute_", "_cpp1_ii"});
    char *dot = strrchr(name, '_');
    struct text text = text_in(source.s, sizeof source.s);
    if (dot) {
        *dot = '.';
        fatinspect_text_add(&text, "%s", name);
    }
    return source;
}

struct label fatinspect_source_in_kernel_name(const char *name)
{
    const char *scope = strstr(name, "_GLOBAL__N_");
    return fatinspect_source_in_module_id(scope ? scope + strlen("_GLOBAL__N_") : "");
}

struct label fatinspect_source_in_file_symbol(const char *name)
{
    if (!strstr(name, ".cudafe1."))
        return (struct label){""};
    return source_of_temporary(base_name(name), (const char *const[]){".compute_", ".cudafe1."});
}
