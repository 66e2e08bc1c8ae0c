#include "cli/image_filter.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* The number and suffix of a target, after a word such as "sm_" or none; NULL if it is no target.
 */
static const char *number_of_target(const char *word)
{
    const char *number = word + strcspn(word, "0123456789");
    const char *end = number + strspn(number, "0123456789.");
    return end - number >= 2 && (!*end || (strchr("afAF", *end) && !end[1])) ? number : NULL;
}

/* "80" and "8.0" stand for both sm_80 and compute_80. */
static bool names_target(const char *word, const char *target)
{
    const char *typed = number_of_target(word);
    const char *number = strchr(target, '_') + 1;
    size_t length = strcspn(word, "_-0123456789");
    if (length &&
        (length != (size_t)(number - 1 - target) || strncasecmp(word, target, length) != 0))
        return false;
    for (; *typed; typed++)
        if (*typed != '.' && tolower((unsigned char)*typed) != *number++)
            return false;
    return !*number;
}

static bool is_same_word(const char *word, const char *wanted)
{
    return strcasecmp(word, wanted) == 0;
}

static bool allows(char **words, const char *wanted, bool (*matches)(const char *, const char *))
{
    bool found = !*words;
    for (; *words && !found; words++)
        found = matches(*words, wanted);
    return found;
}

static bool is_target(const char *word)
{
    static const char *const starts[] = {"sm", "compute", "lto", "tile", "unknown"};
    size_t length = strcspn(word, "_-0123456789");
    bool is_known = !length;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        is_known |= length == strlen(starts[i]) && strncasecmp(word, starts[i], length) == 0;
    return is_known && number_of_target(word);
}

static bool is_kind(const char *word)
{
    for (fatinspect_kind kind = FATINSPECT_KIND_UNKNOWN; kind <= FATINSPECT_KIND_TILE_IR; kind++)
        if (is_same_word(word, fatinspect_kind_name(kind)))
            return true;
    return false;
}

static bool is_fatbin_number(const char *word)
{
    return !word[strspn(word, "0123456789")];
}

static bool is_image_number(const char *word)
{
    const char *dot = word + strspn(word, "0123456789");
    return dot > word && *dot == '.' && dot[1] && is_fatbin_number(dot + 1);
}

static char **checked_list(const char *const *texts, const char *option,
                           bool (*is_valid)(const char *word), const char *example)
{
    char **words = split_words(texts);
    for (char **word = words; *texts && (*word || word == words); word++)
        if (!*word || !is_valid(*word))
            die(EXIT_USAGE, "--%s takes a list such as %s, not '%s'", option, example,
                *word ? *word : "");
    return words;
}

struct image_filter image_filter_from(const struct args *args)
{
    return (struct image_filter){
        checked_list(args->arch, "arch", is_target, "sm_90a,compute_80,8.6"),
        checked_list(args->kind, "kind", is_kind, "cubin,ptx"),
        checked_list(args->fatbin, "fatbin", is_fatbin_number, "0,3"),
        checked_list(args->image, "image", is_image_number, "3.0,3.1")};
}

void image_filter_release(struct image_filter *filter)
{
    free_list(filter->archs);
    free_list(filter->kinds);
    free_list(filter->fatbins);
    free_list(filter->images);
}

bool image_is_wanted(const struct image_filter *filter, const struct file_result *result,
                     const fatinspect_image *image)
{
    size_t fatbin = fatinspect_fatbin_index(fatinspect_image_fatbin(image));
    bool chosen = !result->gpus->count;
    for (size_t i = 0; i < result->gpus->count; i++)
        chosen |= file_result_fatbin(result, i, fatbin) &&
                  fatinspect_answer_image(file_result_fatbin(result, i, fatbin)) == image;
    return chosen && allows(filter->archs, fatinspect_image_target(image), names_target) &&
           allows(filter->kinds, fatinspect_kind_name(fatinspect_image_kind(image)),
                  is_same_word) &&
           allows(filter->fatbins, label_of("%zu", fatbin).s, is_same_word) &&
           allows(filter->images, label_of("%zu.%zu", fatbin, fatinspect_image_index(image)).s,
                  is_same_word);
}
