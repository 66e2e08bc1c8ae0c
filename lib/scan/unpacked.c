#include "scan/unpacked.h"

#include "base/text.h"

#include <stdlib.h>

void fatinspect_unpacked_release(struct unpacked *unpacked)
{
    FOR_EACH (file, unpacked->files)
        fatinspect_file_close(*file);
    FOR_EACH (file, unpacked->hidden)
        fatinspect_file_close(*file);
    FOR_EACH (container, unpacked->containers)
        fatinspect_container_free(*container);
    FOR_EACH (package, unpacked->packages)
        free(*package);
    free(unpacked->hidden.items);
    free(unpacked->containers.items);
    free(unpacked->files.items);
    free(unpacked->packages.items);
    free(unpacked->warnings.items);
    free(unpacked->links.items);
    fatinspect_arena_release(&unpacked->strings);
    *unpacked = (struct unpacked){.others = 0};
}

/* Hands over an array of pointers, for as long as `ok` holds. */
#define MOVE_ALL(to, from, ok, error)                                                              \
    FOR_EACH (item, from)                                                                          \
        if (((ok) = (ok) && PUSH(to, *item, error)))                                               \
    *item = NULL

bool fatinspect_unpacked_append(struct unpacked *whole, struct unpacked *part,
                                fatinspect_error **error)
{
    bool ok = true;
    MOVE_ALL(whole->containers, part->containers, ok, error);
    MOVE_ALL(whole->packages, part->packages, ok, error);
    MOVE_ALL(whole->files, part->files, ok, error);
    MOVE_ALL(whole->hidden, part->hidden, ok, error);
    FOR_EACH (warning, part->warnings)
        ok = ok && PUSH(whole->warnings, *warning, error);
    FOR_EACH (link, part->links)
        ok = ok && PUSH(whole->links, *link, error);
    fatinspect_arena_adopt(&whole->strings, &part->strings);
    whole->others += part->others;
    fatinspect_unpacked_release(part);
    return ok;
}

/* By target, with the included ones first. */
static int compare_links(const void *first, const void *second)
{
    const struct member_link *a = first;
    const struct member_link *b = second;
    return a->is_included != b->is_included ? ORDER(b->is_included, a->is_included)
                                            : strcmp(a->target, b->target);
}

static bool is_target(const struct member_link *links, size_t count, const char *name)
{
    struct member_link key = {.target = name, .is_included = true};
    return count && bsearch(&key, links, count, sizeof key, compare_links);
}

/* Sorts the links, and includes those that an included one leads through. Returns how many are. */
static size_t follow_links(struct member_link *links, size_t count)
{
    enum {
        LONGEST_CHAIN = 40 /* as many as Linux follows */
    };
    size_t included = 0;
    for (size_t round = 0, before = SIZE_MAX; count && round < LONGEST_CHAIN && included != before;
         round++) {
        qsort(links, count, sizeof *links, compare_links);
        for (before = included; included < count && links[included].is_included;)
            included++;
        for (size_t i = included; i < count; i++)
            links[i].is_included = is_target(links, included, links[i].name);
    }
    return included;
}

void fatinspect_unpacked_keep_included(struct unpacked *unpacked, struct unpacked_mark mark,
                                       const fatinspect_package *package)
{
    size_t link_count = unpacked->links.count - mark.links;
    struct member_link *links = link_count ? unpacked->links.items + mark.links : NULL;
    size_t included = follow_links(links, link_count);
    size_t kept = mark.files;
    for (size_t i = mark.files; i < unpacked->files.count; i++) {
        fatinspect_file *file = unpacked->files.items[i];
        if (file->parent != package || !file->is_provisional ||
            is_target(links, included, base_name(file->member))) {
            unpacked->files.items[kept++] = file;
        } else {
            fatinspect_file_close(file);
            unpacked->others++;
        }
    }
    unpacked->files.count = kept;
    unpacked->links.count = mark.links;
}
