/* Pairs each file of the old release with the same file in the new release. */
#include "gate/diff.h"
#include "gate/origins.h"
#include "package/scan.h"
#include "report/stable_name.h"

#include <stdlib.h>

struct named_file {
    const char *name;
    const fatinspect_file *file;
    size_t order;
    size_t origin; /* the same number on both sides, for origins that are a pair */
};

struct releases {
    ARRAY(struct named_file) files[2]; /* those with GPU code or an error, by name */
    struct origins origins[2];
    struct pairing origin_pairs;
    enum {
        SAME_PATH,
        SAME_NAME,
        SAME_NAME_IN_NEW_FOLDER,
        MOVED_IN_IMAGE,
        SAME_NAME_ELSEWHERE
    } round;
    struct arena arena;
};

static int compare_names(const void *first, const void *second)
{
    const struct named_file *a = first;
    const struct named_file *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : ORDER(a->order, b->order);
}

/* The one origin of each release is a pair whatever it is called, and so are two folders. */
static bool pair_origins(struct releases *releases, fatinspect_error **error)
{
    struct pairing *pairing = &releases->origin_pairs;
    if (!fatinspect_origins_pair(releases->origins, pairing, &releases->arena, error))
        return false;
    const struct origins *sides = releases->origins;
    if (!sides[BEFORE].paths.count || !sides[AFTER].paths.count)
        return true;
    bool are_alone = sides[BEFORE].paths.count == 1 && sides[AFTER].paths.count == 1;
    bool are_folders = !is_package_origin(sides[BEFORE].paths.items[0]) &&
                       !is_package_origin(sides[AFTER].paths.items[0]);
    if ((are_alone || are_folders) && pairing->partners[BEFORE][0] == UNPAIRED &&
        pairing->partners[AFTER][0] == UNPAIRED)
        pair_up(pairing, 0, 0);
    return true;
}

static bool gather(struct releases *releases, enum side side, const fatinspect_scan *scan,
                   fatinspect_error **error)
{
    const struct pairing *origins = &releases->origin_pairs;
    FOR_EACH (item, scan->found.files) {
        const fatinspect_file *file = *item;
        if (!file->error && !file->fatbins.count)
            continue;
        size_t origin = fatinspect_origin_index(&releases->origins[side], file);
        if (side == AFTER)
            origin = origins->partners[AFTER][origin] != UNPAIRED
                         ? origins->partners[AFTER][origin]
                         : origins->counts[BEFORE] + origin;
        struct named_file named = {fatinspect_stable_name(file, &releases->arena, error), file,
                                   releases->files[side].count, origin};
        if (!named.name || !PUSH(releases->files[side], named, error))
            return false;
    }
    SORT(releases->files[side], compare_names);
    return true;
}

static bool key_of(const void *data, int side, size_t index, struct text *key)
{
    const struct releases *releases = data;
    const struct named_file *named = &releases->files[side].items[index];
    if (releases->round == SAME_NAME_ELSEWHERE) {
        /* An added package does not make up for what one that is still there has lost. */
        fatinspect_text_add(key, "%s", named->name);
        return side == AFTER || releases->origin_pairs.partners[BEFORE][named->origin] == UNPAIRED;
    }
    if (releases->round == MOVED_IN_IMAGE) {
        /* A new base image brings another Python or toolkit, in another folder. */
        const char *in_site = strstr(named->name, "-packages/");
        fatinspect_text_add(key, "%zu %s", named->origin,
                            in_site ? in_site : base_name(named->name));
        return named->file->layer != NULL;
    }
    if (releases->round == SAME_NAME_IN_NEW_FOLDER) {
        struct top_folder top = fatinspect_versioned_top_folder(named->name);
        fatinspect_text_add(key, "%zu %.*s%s", named->origin, (int)top.version_start, named->name,
                            named->name + top.version_end);
        return top.length > 0;
    }
    fatinspect_text_add(key, "%zu %s", named->origin,
                        releases->round == SAME_PATH ? named->file->inner_path : named->name);
    return true;
}

static bool add_pair(file_pairs *pairs, const struct named_file *before,
                     const struct named_file *after, fatinspect_error **error)
{
    struct file_pair pair = {before ? before->file : NULL, after ? after->file : NULL,
                             .origin = after    ? after->origin
                                       : before ? before->origin
                                                : 0};
    return (before && before->file->error) || (after && after->file->error) ||
           PUSH(*pairs, pair, error);
}

static bool list_pairs(const struct releases *releases, const struct pairing *pairing,
                       file_pairs *pairs, fatinspect_error **error)
{
    const struct named_file *old_files = releases->files[BEFORE].items;
    const struct named_file *new_files = releases->files[AFTER].items;
    bool ok = true;
    for (size_t i = 0, j = 0; ok && (i < pairing->counts[BEFORE] || j < pairing->counts[AFTER]);) {
        if (j == pairing->counts[AFTER] ||
            (i < pairing->counts[BEFORE] && strcmp(old_files[i].name, new_files[j].name) <= 0)) {
            size_t partner = pairing->partners[BEFORE][i];
            ok = add_pair(pairs, &old_files[i++], partner == UNPAIRED ? NULL : &new_files[partner],
                          error);
        } else {
            ok = pairing->partners[AFTER][j] != UNPAIRED ||
                 add_pair(pairs, NULL, &new_files[j], error);
            j++;
        }
    }
    return ok;
}

bool fatinspect_pair_files(const fatinspect_scan *before, const fatinspect_scan *after,
                           file_pairs *pairs, fatinspect_error **error)
{
    struct releases releases = {.round = SAME_PATH};
    struct pairing pairing;
    bool ok = fatinspect_origins_of(before, &releases.arena, &releases.origins[BEFORE], error) &&
              fatinspect_origins_of(after, &releases.arena, &releases.origins[AFTER], error) &&
              pair_origins(&releases, error) && gather(&releases, BEFORE, before, error) &&
              gather(&releases, AFTER, after, error) &&
              fatinspect_pairing_start(&pairing, releases.files[BEFORE].count,
                                       releases.files[AFTER].count, &releases.arena, error);
    if (ok && pairing.counts[BEFORE] == 1 && pairing.counts[AFTER] == 1)
        pair_up(&pairing, 0, 0); /* whatever they are called */
    for (; ok && releases.round <= SAME_NAME_ELSEWHERE; releases.round++)
        ok = fatinspect_pair_by(&pairing, key_of, &releases, error);
    ok = ok && list_pairs(&releases, &pairing, pairs, error);
    for (enum side side = BEFORE; side <= AFTER; side++) {
        free(releases.files[side].items);
        free(releases.origins[side].paths.items);
    }
    fatinspect_arena_release(&releases.arena);
    return ok;
}
