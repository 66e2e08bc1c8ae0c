#include "package/containers.h"

#include "package/grouping.h"
#include "package/index.h"
#include "tree/container/marker.h"

#include <stdlib.h>

struct container_walk {
    struct visit visit;
    struct visit unopened; /* the same, before it became a package */
    struct container *container;
    take_file_fn take;
    struct listing listing;
    uint64_t total_size; /* of the files that are listed */
    uint64_t progress;   /* what reading all of them counts for */
};

static bool will_open(const char *path, enum content content)
{
    return is_binary(content) || is_bundle(content) || fatinspect_expected_by_name(path) ||
           fatinspect_may_mark_image(base_name(path)) || fatinspect_is_package_record(path);
}

/* It belongs to what the visit has gathered. */
static struct container *new_container(const struct visit *visit, fatinspect_error **error)
{
    struct unpacker *unpacker = visit->unpacker;
    struct container_request request = {visit->place.path,
                                        &unpacker->unpacking,
                                        unpacker->spools,
                                        unpacker->progress,
                                        !visit->place.depth,
                                        visit->threads,
                                        visit->place.layer ? NULL : unpacker->image,
                                        will_open};
    struct container *container = fatinspect_container_new(&request, error);
    if (container && PUSH(visit->unpacked->containers, container, error))
        return container;
    fatinspect_container_free(container);
    return NULL;
}

static bool take_stored(const struct container_walk *walk, struct visit *inner,
                        const struct stored_file *file, fatinspect_error **error)
{
    uint64_t limit = options_of(inner)->max_member_size;
    struct source source;
    if (file->store->layer)
        inner->place.layer = file->store->layer;
    if (file->is_plain_data && !inner->expected)
        return walk->take(*inner, NULL, error);
    if (file->size > limit)
        return OVER_LIMIT(error, "its size", "max-member-size", limit);
    fatinspect_error *cause = NULL;
    return file->store->open(file->store, file, &source, error) &&
           (walk->take(*inner, &source, &cause) ||
            fatinspect_visit_tolerate(inner, inner->tolerates, cause, error));
}

/* Its paths start with a slash, which the names in baselines and diffs leave out. */
static bool enter(const struct container_walk *walk, struct unpacked *result, const char *path,
                  struct visit *inner, fatinspect_error **error)
{
    struct visit outer = walk->visit;
    outer.unpacked = result;
    if (!fatinspect_visit_enter(&outer, path, inner, error))
        return false;
    inner->place.inner_at++;
    return true;
}

static bool take_listed(const struct container_walk *walk, const struct listed *listed,
                        struct unpacked *result, fatinspect_error **error)
{
    const struct root *root = &walk->container->root;
    const char *path = path_in_root(&walk->listing, listed->path);
    fatinspect_error *cause = NULL;
    struct visit inner = walk->unopened;
    inner.unpacked = result;
    if (listed->is_image && !*path && walk->container->kind == CONTAINER_TAR)
        return fatinspect_take_image(inner, root, path, walk->take, error);
    if (!enter(walk, result, *path ? path : "/", &inner, error))
        return false;
    inner.threads = share_of_threads(walk->visit.threads, listed->size, walk->total_size);
    inner.place.is_included |= listed->is_included && *listed->is_included;
    if (listed->failure)
        fatinspect_error_set_errno(&cause, FATINSPECT_UNREADABLE, listed->failure, "cannot open");
    else if (listed->is_image)
        fatinspect_take_image(inner, root, path, walk->take, &cause);
    else
        take_stored(walk, &inner, fatinspect_root_stored(root, path), &cause);
    if (walk->progress && walk->total_size)
        fatinspect_progress_add(
            inner.unpacker->progress,
            (uint64_t)((double)listed->size / (double)walk->total_size * (double)walk->progress));
    return fatinspect_visit_leave(&inner, cause, error);
}

/* No container sees these files, so what is wrong with one fails nothing. */
static bool set_hidden_aside(struct unpacked *result, const fatinspect_layer *by,
                             fatinspect_error **error)
{
    result->others = result->warnings.count = 0;
    FOR_EACH (item, result->files) {
        fatinspect_file *file = *item;
        const char *line = NULL;
        if (file->error && !((line = fatinspect_arena_printf(
                                  &result->strings, error, "%s; skipped, since layer %u hides it",
                                  fatinspect_error_message(file->error), by->number)) &&
                             PUSH(result->warnings, line, error)))
            return false;
        file->hidden_by = by;
        if (!file->fatbins.count)
            fatinspect_file_close(file);
        else if (!PUSH(result->hidden, file, error))
            return false;
        *item = NULL;
    }
    result->files.count = 0;
    return true;
}

static bool take_removed(const struct container_walk *walk, const struct removal *removal,
                         struct unpacked *result, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct visit inner;
    if (!enter(walk, result, fatinspect_tree_node_path(removal->node).s, &inner, error))
        return false;
    if (!inner.place.is_excluded)
        take_stored(walk, &inner, removal->file, &cause);
    return fatinspect_visit_leave(&inner, cause, error) &&
           set_hidden_aside(result, removal->by, error);
}

static void free_result(void *result)
{
    if (result)
        fatinspect_unpacked_release(result);
    free(result);
}

/* The listed files come first, and then the hidden ones. */
static void *take_nth(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch;
    const struct container_walk *walk = context;
    size_t listed = walk->listing.files.count;
    struct unpacked *result = allocated(calloc(1, sizeof *result), error);
    if (result &&
        (index < listed ? take_listed(walk, &walk->listing.files.items[index], result, error)
                        : take_removed(walk, &walk->container->tree.removals.items[index - listed],
                                       result, error)))
        return result;
    free_result(result);
    return NULL;
}

static bool keep_result(void *context, size_t index, void *result, fatinspect_error **error)
{
    (void)index;
    bool ok = fatinspect_unpacked_append(((struct container_walk *)context)->visit.unpacked, result,
                                         error);
    free(result);
    return ok;
}

static bool keep_warnings(struct container_walk *walk, fatinspect_error **error)
{
    struct unpacked *unpacked = walk->visit.unpacked;
    FOR_EACH (warning, walk->container->warnings)
        if (!PUSH(unpacked->warnings, *warning, error))
            return false;
    FOR_EACH (warning, walk->listing.warnings) {
        const char *copy = fatinspect_arena_copy(&unpacked->strings, *warning, error);
        if (!copy || !PUSH(unpacked->warnings, copy, error))
            return false;
    }
    unpacked->others += walk->listing.excluded;
    return true;
}

static bool walk_container(struct container_walk walk, fatinspect_error **error)
{
    enum {
        BACKLOG = 4096 /* small files go on while a large one is read */
    };
    const fatinspect_options *options = options_of(&walk.visit);
    struct container *container = walk.container;
    walk.unopened = walk.visit;
    walk.listing = (struct listing){options, walk.visit.unpacker->inclusion, &container->root};
    bool ok = fatinspect_visit_as_package(&walk.visit, error) &&
              fatinspect_listing_add_root(&walk.listing, walk.visit.place.above, error) &&
              keep_warnings(&walk, error);
    FOR_EACH (listed, walk.listing.files)
        walk.total_size += listed->size;
    size_t hidden = options->flags & FATINSPECT_READ_HIDDEN ? container->tree.removals.count : 0;
    struct pool_job job = {
        .count = walk.listing.files.count + hidden,
        .context = &walk,
        .work = take_nth,
        .deliver = keep_result,
        .discard = free_result,
        .backlog = BACKLOG,
        .progress = walk.visit.unpacker->progress,
        .threads = MAX(walk.visit.threads, 1U),
    };
    struct unpacked *unpacked = walk.visit.unpacked;
    size_t first = unpacked->files.count;
    ok = ok && fatinspect_pool_run(&job, error) &&
         fatinspect_find_packages(unpacked->files.items + first, unpacked->files.count - first,
                                  walk.visit.package, &container->root, options, error);
    fatinspect_listing_release(&walk.listing);
    fatinspect_container_forget_tree(container);
    return ok;
}

bool fatinspect_take_container(struct visit visit, const struct source *source,
                               enum content content, take_file_fn take, fatinspect_error **error)
{
    struct container *container = new_container(&visit, error);
    bool ok = container &&
              (content == CONTENT_TAR
                   ? fatinspect_container_read_tar(container, source, error)
                   : fatinspect_container_read_file_system(container, source, content, error));
    bool has_progress = content != CONTENT_TAR && !visit.place.depth;
    return ok &&
           walk_container((struct container_walk){visit, .container = container, .take = take,
                                                  .progress = has_progress ? source->size : 0},
                          error);
}

bool fatinspect_take_image(struct visit visit, const struct root *parts, const char *folder,
                           take_file_fn take, fatinspect_error **error)
{
    visit.unpacker->met_image = true;
    struct container *container = may_nest(&visit, error) ? new_container(&visit, error) : NULL;
    return container && fatinspect_container_read_image(container, parts, folder, error) &&
           walk_container((struct container_walk){visit, .container = container, .take = take},
                          error);
}
