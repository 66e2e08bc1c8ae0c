#include "core/target/arch_names.h"

#include "core/base/array.h"

#include <strings.h>

static bool is_small_letter(char c)
{
    return c >= 'a' && c <= 'z';
}

/* Reads "sm90", "Sm100f" or "SM_80". In a mangled name, the length of the next word may follow. */
static size_t read_capability(const char *at, struct arch_range *range)
{
    const char *digits = at + 2 + (at[2] == '_');
    size_t length = *digits == '1' ? 3 : 2;
    unsigned arch = 0;
    for (size_t i = 0; i < length; i++) {
        if (!is_digit(digits[i]))
            return 0;
        arch = arch * 10 + (unsigned)(digits[i] - '0');
    }
    if (!fatinspect_arch_facts(arch))
        return 0;
    *range = (struct arch_range){arch, arch};
    const char *end = digits + length;
    end += (*end == 'a' || *end == 'f') && !is_small_letter(end[1]);
    return (size_t)(end - at);
}

static struct arch_range archs_of(enum generation generation)
{
    struct arch_range range = {0};
    const struct arch_facts *facts;
    for (size_t i = 0; (facts = fatinspect_arch_of_product(i)); i++)
        if (facts->generation == generation)
            range = (struct arch_range){range.first ? range.first : facts->arch, facts->arch, true};
    return range;
}

static size_t read_generation(const char *at, struct arch_range *range)
{
    for (enum generation generation = KEPLER; generation < FUTURE; generation++) {
        const char *word = fatinspect_generation_name(generation);
        if (lower(*word) != lower(*at) || generation == ADA) /* "ada" mostly means adaptive */
            continue;
        size_t length = strlen(word);
        if (strncasecmp(at, word, length) == 0 && !is_small_letter(at[length]) &&
            !(is_letter(at[length]) && !is_small_letter(at[1]))) {
            *range = archs_of(generation);
            return length;
        }
    }
    return 0;
}

size_t fatinspect_arch_mention(const char *name, const char *at, struct arch_range *range)
{
    bool starts_word =
        at == name || !is_letter(at[-1]) || (is_small_letter(at[-1]) && !is_small_letter(*at));
    if (!starts_word || !is_letter(*at))
        return 0;
    return lower(at[0]) == 's' && lower(at[1]) == 'm' ? read_capability(at, range)
                                                      : read_generation(at, range);
}

struct arch_range fatinspect_named_archs(const char *name)
{
    struct arch_range newest = {0};
    for (const char *at = name; *at; at++) {
        struct arch_range range;
        if (fatinspect_arch_mention(name, at, &range) && range.first > newest.first)
            newest = range;
    }
    return newest;
}
