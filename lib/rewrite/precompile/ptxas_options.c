#include "rewrite/precompile/ptxas_options.h"

#include "core/base/array.h"

#include <stdio.h>

#define SPACES " \t"

/* Names without their dashes, each between spaces. None of these options takes a path. */
static const struct kind {
    bool has_value, changes_code;
    const char *names;
} kinds[] = {
    {true, true,
     " maxrregcount device-function-maxrregcount func-maxrregcount register-usage-level"
     " regUsageLevel maxntid minnctapersm fmad O opt-level Ofast-compile Ofc"
     " allow-expensive-optimizations def-load-cache dlcm def-store-cache dscm force-load-cache flcm"
     " force-store-cache fscm position-independent-code pic device-stack-protector "},
    {false, true,
     " g device-debug generate-line-info lineinfo suppress-debug-info dont-merge-basicblocks"
     " no-bb-merge return-at-end ret-end disable-optimizer-constants disable-optimizer-consts"
     " optimize-float-atomics opt-fp-atomics override-directive-values preserve-relocs"
     " legacy-bar-warp-wide-behavior make-errors-visible-at-exit sp-bounds-check"
     " g-tensor-memory-access-check g-tmem-access-check gno-tensor-memory-access-check"
     " gno-tmem-access-check uumn "},
    {true, false, " split-compile "},
    {false, false,
     " v verbose w disable-warnings Werror warning-as-error m64 warn-on-spills warn-spills"
     " warn-on-local-memory-usage warn-lmem-usage warn-on-double-precision-use warn-double-usage"
     " suppress-stack-size-warning suppress-double-demote-warning suppress-sparse-mma-advisory-info"
     " suppress-async-bulk-multicast-advisory-warning "},
};

/* False at the end. A word that is too long is cut, and is then no known one. */
static bool next_word(const char **text, struct label *word)
{
    *text += strspn(*text, SPACES);
    size_t length = strcspn(*text, SPACES);
    snprintf(word->s, sizeof word->s, "%.*s", (int)MIN(length, sizeof word->s), *text);
    *text += length;
    return length;
}

static bool is_plain_value(const char *value)
{
    size_t length = 0;
    while (is_letter(value[length]) || is_digit(value[length]) || value[length] == ',')
        length++;
    return length && length < 16 && !value[length];
}

static const struct kind *kind_of(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(kinds[i].names, fatinspect_words(" %.*s ", (int)length, name).s))
            return &kinds[i];
    return NULL;
}

/* A value follows "=", or is the next word, or as in -O3 follows the name directly. */
static bool take_option(struct ptxas_options *options, struct label word, const char **rest)
{
    size_t dashes = strspn(word.s, "-");
    const char *name = word.s + dashes;
    size_t length = name[0] == 'O' && is_digit(name[1]) ? 1 : strcspn(name, "=");
    const struct kind *kind = kind_of(name, length);
    struct label value = {""};
    if (!kind || !dashes || dashes > 2 || options->count + 2 > MOST_PTXAS_OPTIONS)
        return false;
    if (kind->has_value && !name[length])
        next_word(rest, &value);
    if (kind->changes_code)
        options->words[options->count++] = word;
    if (kind->changes_code && *value.s)
        options->words[options->count++] = value;
    if (!kind->has_value)
        return !name[length];
    return is_plain_value(name[length] ? name + length + (name[length] == '=') : value.s);
}

struct ptxas_options fatinspect_ptxas_options(const char *text)
{
    struct ptxas_options options = {0};
    for (struct label word; text && next_word(&text, &word);) {
        if (equal(word.s, "--compile-only") || equal(word.s, "-c"))
            options.is_for_linker = true;
        else if (!take_option(&options, word, &text))
            return (struct ptxas_options){.unknown = word};
    }
    return options;
}
