#include "package/links.h"

#include "core/base/map.h"
#include "core/base/path.h"
#include "core/base/text.h"

bool fatinspect_links_add(const struct visit *member, const char *target, fatinspect_error **error)
{
    struct unpacked *unpacked = member->unpacked;
    const char *name = member->place.path + member->place.inner_at;
    int folder_length = *target == '/' ? 0 : (int)(base_name(name) - name);
    struct path from_top = fatinspect_path("%.*s%s", folder_length, name, target);
    struct member_link link = {
        fatinspect_arena_copy(&unpacked->strings, name, error),
        fatinspect_arena_copy(&unpacked->strings, fatinspect_path_clean(from_top.s).s, error),
        member->place.is_included};
    return link.name && link.target && PUSH(unpacked->links, link, error);
}

/*
 * Where the included links lead. A target may be a file or a folder. A file goes by its last name,
 * which also holds for a hard link, and for a package that is not unpacked at the root.
 */
struct targets {
    struct map file_names, folders;
};

static bool leads_to(const struct targets *targets, const char *name)
{
    if (fatinspect_map_find(&targets->file_names, base_name(name)))
        return true;
    struct path folder = fatinspect_path_clean(fatinspect_path("%s", name).s);
    while (*folder.s) {
        char *slash = strrchr(folder.s, '/');
        *(slash ? slash : folder.s) = '\0';
        if (fatinspect_map_find(&targets->folders, folder.s))
            return true;
    }
    return false;
}

/* A link that an included one leads to is included as well. */
static bool follow_links(struct unpacked *unpacked, size_t first, struct targets *targets,
                         fatinspect_error **error)
{
    enum {
        LONGEST_CHAIN = 40 /* as many as Linux follows */
    };
    bool found_more = true;
    for (size_t round = 0; found_more && round < LONGEST_CHAIN; round++) {
        found_more = false;
        for (size_t i = first; i < unpacked->links.count; i++) {
            struct member_link *link = &unpacked->links.items[i];
            if (link->is_followed || !(link->is_included || leads_to(targets, link->name)))
                continue;
            found_more = link->is_followed = true;
            if (!fatinspect_map_set(&targets->file_names, base_name(link->target), link, error) ||
                !fatinspect_map_set(&targets->folders, link->target, link, error))
                return false;
        }
    }
    return true;
}

/* The member of `package` that is this file or holds it. */
static const char *member_with(const fatinspect_package *package, const fatinspect_file *file)
{
    const char *name = file->member;
    for (const fatinspect_package *outer = file->parent; outer && outer != package;
         outer = outer->parent)
        name = outer->member;
    return name ? name : "";
}

/* As when a release has the link but lacks the library, or an exclude pattern matches that. */
static bool warn_of_dead_ends(const struct visit *package, struct package_start start,
                              fatinspect_error **error)
{
    struct unpacked *unpacked = package->unpacked;
    struct map found = {0};
    bool ok = true;
    for (size_t i = start.files; ok && i < unpacked->files.count; i++) {
        fatinspect_file *file = unpacked->files.items[i];
        ok =
            fatinspect_map_set(&found, base_name(member_with(package->package, file)), file, error);
    }
    for (size_t i = start.links; ok && i < unpacked->links.count; i++) {
        struct member_link *link = &unpacked->links.items[i];
        if (!equal(base_name(link->name), base_name(link->target)))
            ok = fatinspect_map_set(&found, base_name(link->name), link, error);
    }
    for (size_t i = start.links; ok && i < unpacked->links.count; i++) {
        const struct member_link *link = &unpacked->links.items[i];
        if (!link->is_followed || fatinspect_expected_by_name(link->name) == EXPECT_ANYTHING ||
            fatinspect_map_find(&found, base_name(link->target)))
            continue;
        const char *line = fatinspect_arena_printf(
            &unpacked->strings, error,
            "%s!%s: skipped, a link to %s, which is missing, left out or no binary",
            package->place.path, link->name, link->target);
        ok = line && PUSH(unpacked->warnings, line, error);
    }
    fatinspect_map_release(&found);
    return ok;
}

bool fatinspect_links_keep_included(const struct visit *package, struct package_start start,
                                    fatinspect_error **error)
{
    struct unpacked *unpacked = package->unpacked;
    struct targets targets = {.file_names = {0}};
    bool ok = follow_links(unpacked, start.links, &targets, error);
    size_t kept = start.files;
    for (size_t i = start.files; i < unpacked->files.count; i++) {
        fatinspect_file *file = unpacked->files.items[i];
        if (file->parent != package->package || !file->is_provisional ||
            leads_to(&targets, file->member)) {
            unpacked->files.items[kept++] = file;
        } else {
            fatinspect_file_close(file);
            unpacked->others++;
        }
    }
    unpacked->files.count = kept;
    if (ok && targets.file_names.tree)
        ok = warn_of_dead_ends(package, start, error);
    unpacked->links.count = start.links;
    fatinspect_map_release(&targets.file_names);
    fatinspect_map_release(&targets.folders);
    return ok;
}
