#include "smoke/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void read_shape(const char *const *texts, const char *name, uint32_t shape[3])
{
    char **sides = split_words(texts);
    if (!*sides)
        die(EXIT_USAGE, "--launch needs --%s, which has no default", name);
    for (size_t i = 0; sides[i]; i++) {
        if (i == 3)
            die(EXIT_USAGE, "--%s takes at most three numbers", name);
        shape[i] = (uint32_t)parse_number(name, sides[i], 1, UINT32_MAX);
    }
    free_list(sides);
}

static bool read_integer(const char *text, bool is_signed, size_t size, void *value)
{
    char *end;
    int base = strcasestr(text, "0x") ? 16 : 10;
    uint64_t most = UINT64_MAX >> (64 - 8 * size + is_signed);
    errno = 0;
    uint64_t bits = is_signed ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
    for (size_t i = 0; i < size; i++) /* GPUs are little-endian */
        ((uint8_t *)value)[i] = (uint8_t)(bits >> 8 * i);
    bool in_range = *text == '-' ? is_signed && -bits <= most + 1 : bits <= most;
    return end != text && !*end && !errno && in_range;
}

static bool read_real(const char *text, size_t size, void *value)
{
    char *end;
    errno = 0;
    if (size == sizeof(float))
        *(float *)value = strtof(text, &end);
    else
        *(double *)value = strtod(text, &end);
    return end != text && !*end && !errno;
}

static bool read_hex(const char *text, size_t size, uint8_t *value)
{
    for (size_t i = 0; i < size; i++)
        value[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return size && strspn(text, "0123456789abcdefABCDEF") == 2 * size && !text[2 * size];
}

static fatinspect_argument read_argument(const char *text)
{
    static const char *const types[] = {
        "i8:", "i16:", "i32:", "i64:", "u8:", "u16:", "u32:", "u64:", "f32:", "f64:"};
    const char *value = strchrnul(text, ':');
    value += *value == ':';
    if (strncmp(text, "buffer:", 7) == 0) {
        size_t size = (size_t)parse_size("arg buffer:", value);
        return (fatinspect_argument){NULL, size, allocate(SHOWN_BUFFER_BYTES, 1),
                                     size < SHOWN_BUFFER_BYTES ? size : SHOWN_BUFFER_BYTES};
    }
    void *bytes = allocate(strlen(value) + sizeof(uint64_t), 1);
    size_t size = strlen(value) / 2;
    bool ok = strncmp(text, "hex:", 4) == 0 && read_hex(value, size, bytes);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strncmp(text, types[i], strlen(types[i])) != 0)
            continue;
        size = strtoul(text + 1, NULL, 10) / 8;
        ok = *text == 'f' ? read_real(value, size, bytes)
                          : read_integer(value, *text == 'i', size, bytes);
    }
    if (!ok)
        die(EXIT_USAGE,
            "--arg '%s' is not valid; write TYPE:VALUE, as in i32:-1. TYPE is i8 to i64, u8 to "
            "u64, f32, f64, hex or buffer, and VALUE must fit in it",
            text);
    return (fatinspect_argument){bytes, size};
}

void plan_read_launch(struct plan *plan)
{
    const struct args *args = plan->args;
    plan->kernel = args->launch;
    if (!plan->kernel && (*args->grid || *args->block || args->shared || *args->arg))
        die(EXIT_USAGE, "--%s needs --launch",
            *args->grid    ? "grid"
            : *args->block ? "block"
            : args->shared ? "shared"
                           : "arg");
    if (!plan->kernel)
        return;

    fatinspect_launch *launch = &plan->launch;
    *launch = (fatinspect_launch){
        sizeof *launch, .shared_size = args->shared ? parse_size("shared", args->shared) : 0};
    read_shape(args->grid, "grid", launch->grid);
    read_shape(args->block, "block", launch->block);
    fatinspect_argument *arguments = NULL;
    for (const char **text = args->arg; *text; text++) {
        arguments = grow(arguments, launch->argument_count, sizeof *arguments);
        arguments[launch->argument_count++] = read_argument(*text);
    }
    launch->arguments = arguments;
}

void plan_release_launch(struct plan *plan)
{
    for (size_t i = 0; i < plan->launch.argument_count; i++) {
        free((void *)plan->launch.arguments[i].value);
        free(plan->launch.arguments[i].result);
    }
    free((void *)plan->launch.arguments);
}
