#include "gate/origins.h"

#include "package/scan.h"
#include "report/stable_name.h"

#include <stdlib.h>

enum {
    MOST_COMPONENTS = 6
};

static size_t start_of_name(const fatinspect_package *package)
{
    return package->parent ? strlen(package->parent->path) + 1
                           : (size_t)(base_name(package->path) - package->path);
}

/* Such an archive is only how its parent stores files, or has no name that would last. */
static bool is_anonymous(const fatinspect_package *package)
{
    const char *path = package->path;
    const char *parent = package->parent ? package->parent->path : "";
    return ends_with(parent, ".conda") || ends_with(parent, ".deb") ||
           strstr(path, "blobs/sha256/") || ends_with(path, "/layer.tar") || equal(path, "-") ||
           starts_with(path, "/dev/") || *path == '(';
}

static size_t origin_length(const fatinspect_file *file)
{
    size_t inner_at = (size_t)(file->inner_path - file->path);
    const fatinspect_package *package = file->parent;
    if (package && inner_at > 1 && starts_with(file->path + inner_at - 2, "!/"))
        inner_at--;                                   /* the top of a container */
    if (package && strlen(package->path) >= inner_at) /* a static archive is part of the name */
        package = package->parent;
    for (; package && is_anonymous(package); package = package->parent)
        inner_at = package->parent ? start_of_name(package) : 0;
    return inner_at;
}

bool fatinspect_origins_of(const fatinspect_scan *scan, struct arena *arena,
                           struct origins *origins, fatinspect_error **error)
{
    const char *last = NULL;
    FOR_EACH (item, scan->found.files) {
        const fatinspect_file *file = *item;
        size_t length = origin_length(file);
        if ((!file->error && !file->fatbins.count) ||
            (last && strlen(last) == length && starts_with(file->path, last)))
            continue;
        last = fatinspect_arena_string(arena, file->path, length, error);
        if (!last || !PUSH(origins->paths, last, error))
            return false;
    }
    origins->paths.count = fatinspect_sort_distinct(origins->paths.items, origins->paths.count);
    return true;
}

static int compare_with_path(const void *key, const void *item)
{
    const char *path = *(const char *const *)item;
    return bytes_order(*(const struct bytes *)key,
                       (struct bytes){(const uint8_t *)path, strlen(path)});
}

size_t fatinspect_origin_index(const struct origins *origins, const fatinspect_file *file)
{
    if (!origins->paths.count)
        return 0;
    struct bytes key = {(const uint8_t *)file->path, origin_length(file)};
    const char **found = bsearch(&key, origins->paths.items, origins->paths.count,
                                 sizeof(const char *), compare_with_path);
    return found ? (size_t)(found - origins->paths.items) : origins->paths.count;
}

size_t fatinspect_origins_common_length(const struct origins *origins)
{
    if (!origins->paths.count)
        return 0;
    const char *first = origins->paths.items[0];
    const char *last = origins->paths.items[origins->paths.count - 1];
    size_t common = 0;
    for (size_t i = 0; first[i] && first[i] == last[i] && first[i] != '!'; i++)
        common = first[i] == '/' ? i + 1 : common;
    return common;
}

/* A version such as 1!2.0 has the sign that otherwise ends a package. */
static bool ends_epoch(const char *origin, const char *sign)
{
    return sign > origin && is_digit(sign[-1]) && is_digit(sign[1]);
}

/* NULL if it has fewer. */
static const char *last_components(const char *origin, size_t count)
{
    const char *at = origin + strlen(origin);
    for (; count && at > origin; count--)
        for (at--; at > origin && at[-1] != '/' && (at[-1] != '!' || ends_epoch(origin, at - 1));)
            at--;
    return count ? NULL : at;
}

void fatinspect_origin_family(const char *origin, struct text *text)
{
    const char *name = last_components(origin, 1);
    fatinspect_stable_package_name(name ? name : "", false, text);
}

struct round {
    const struct origins *sides;
    size_t components;
    enum {
        AS_IT_IS,
        WITHOUT_VERSION,
        FAMILY
    } form;
};

static bool key_of(const void *data, int list, size_t index, struct text *key)
{
    const struct round *round = data;
    const char *end = last_components(round->sides[list].paths.items[index], round->components);
    if (end && round->form == AS_IT_IS)
        fatinspect_text_add(key, "%s", end);
    else if (end)
        fatinspect_stable_package_name(end, round->form == WITHOUT_VERSION, key);
    return end != NULL;
}

/* The more of their paths two origins share, the sooner they are paired. */
bool fatinspect_origins_pair(const struct origins sides[2], struct pairing *pairing,
                             struct arena *arena, fatinspect_error **error)
{
    bool ok =
        fatinspect_pairing_start(pairing, sides[0].paths.count, sides[1].paths.count, arena, error);
    for (size_t components = MOST_COMPONENTS; ok && components; components--)
        for (struct round round = {sides, components}; ok && round.form <= FAMILY; round.form++)
            ok = fatinspect_pair_by(pairing, key_of, &round, error);
    return ok;
}
