/* Chooses the container image to read, if an input has several images or platforms. */
#include "tree/container/manifest.h"

#include <stdlib.h>

#if defined(__aarch64__)
#define OUR_PLATFORM "linux/arm64"
#else
#define OUR_PLATFORM "linux/amd64"
#endif

#define ASK(error, ...)                                                                            \
    ((void)FAIL(error, FATINSPECT_UNSUPPORTED, __VA_ARGS__), fatinspect_error_note_remedy(error),  \
     false)

/* People leave out the system and the variant, and name processors as `uname -m` does. */
static struct path platform_of(const char *asked)
{
    static const char *const aliases[][2] = {{"x86_64", "amd64"},
                                             {"x86-64", "amd64"},
                                             {"aarch64", "arm64"},
                                             {"arm64/v8", "arm64"},
                                             {"amd64/v1", "amd64"}};
    const char *system = starts_with(asked, "windows/") ? "windows/" : "linux/";
    asked += starts_with(asked, system) ? strlen(system) : 0;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        asked = equal(asked, aliases[i][0]) ? aliases[i][1] : asked;
    return fatinspect_path("%s%s/", system, asked);
}

static void add_once(struct text *list, const char *item)
{
    struct words among = fatinspect_words(", %s, ", list->data);
    if (!strstr(among.s, fatinspect_words(", %s, ", item).s))
        fatinspect_text_join(list, ", ", "%s", item);
}

/* Keeps the images for a platform, if there are any. Lists the other platforms. */
static bool keep_platform(struct image_plans *plans, const char *platform, struct text *others)
{
    size_t kept = 0;
    struct path asked = platform_of(platform);
    bool has_exactly = false;
    FOR_EACH (plan, plans->all)
        has_exactly |= equal(platform_of(plan->settings.platform).s, asked.s);
    FOR_EACH (plan, plans->all) {
        struct path own = platform_of(plan->settings.platform);
        /* Of the entries of one image that match, OCI's index says to take the first. */
        bool is_second =
            kept && equal(plans->all.items[kept - 1].settings.name, plan->settings.name);
        if (!is_second && (has_exactly ? equal : starts_with)(own.s, asked.s))
            plans->all.items[kept++] = *plan;
        else if (!equal(own.s, asked.s))
            add_once(others, plan->settings.platform);
    }
    plans->all.count = kept ? kept : plans->all.count;
    return kept;
}

static bool are_all_one(const struct image_plans *plans)
{
    FOR_EACH (plan, plans->all)
        if (!equal(plan->id, plans->all.items[0].id))
            return false;
    return true;
}

static bool ask_for_a_choice(const struct image_plans *plans, fatinspect_error **error)
{
    char names[FATINSPECT_TEXT_SIZE / 2];
    char platforms[FATINSPECT_TEXT_SIZE / 2];
    struct text name_list = text_in(names, sizeof names);
    struct text platform_list = text_in(platforms, sizeof platforms);
    const char *first = plans->all.items[0].settings.name;
    FOR_EACH (plan, plans->all) {
        add_once(&name_list, plan->settings.name);
        add_once(&platform_list, plan->settings.platform);
    }
    return equal(names, first)
               ? ASK(error, "it has several platforms; choose one with --platform: %s", platforms)
               : ASK(error, "it holds several images; choose one with --tag: %s", names);
}

static bool choose(struct container *container, struct image_plans *plans, fatinspect_error **error)
{
    const fatinspect_options *options = container->request.unpacking->options;
    const char *asked = options->platform;
    const char *usual = options->flags & FATINSPECT_PREFER_ARM ? "linux/arm64" : OUR_PLATFORM;
    char others[FATINSPECT_TEXT_SIZE / 2];
    struct text other_list = text_in(others, sizeof others);
    if (!plans->all.count && *plans->names)
        return ASK(error, "it holds no image called '%.200s'; choose one with --tag: %s",
                   container->request.image, plans->names);
    if (!plans->all.count)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "its index lists no container image");
    bool has_platform = keep_platform(plans, asked ? asked : usual, &other_list);
    if (asked && !has_platform)
        return ASK(error, "it holds no image for '%.200s'; choose one with --platform: %s", asked,
                   others);
    if (!are_all_one(plans))
        return ask_for_a_choice(plans, error);
    if (plans->all.items[0].refusal)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "%s", plans->all.items[0].refusal);
    const char *chosen = plans->all.items[0].settings.platform;
    struct words skipped =
        has_platform ? fatinspect_words("%s, and read %s; --platform chooses", others, chosen)
                     : fatinspect_words(
                           "the platforms that it lists but does not hold, and read %s", chosen);
    bool has_skipped = has_platform ? *others != '\0' : plans->lacks_some;
    return asked || !has_skipped || note_skipped(container, skipped.s, error);
}

bool fatinspect_plan_container_image(struct container *container, const struct root *parts,
                                     const char *folder, struct image_plan *plan,
                                     fatinspect_error **error)
{
    struct image_plans plans = {.names = ""};
    bool ok = fatinspect_read_manifests(container, parts, folder, &plans, error) &&
              choose(container, &plans, error);
    if (ok)
        *plan = plans.all.items[0];
    free(plans.all.items);
    return ok;
}
