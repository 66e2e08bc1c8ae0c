#include "rewrite/item.h"

#include "rewrite/proof.h"

#include <stdlib.h>

/* ---- The tree ---- */

static struct item *add_item(struct item_tree *tree, struct item *parent, const char *path,
                             const char *member, fatinspect_error **error)
{
    struct item *item = fatinspect_arena_alloc(&tree->arena, 1, sizeof *item, error);
    if (!item || !(item->result = fatinspect_slimmed_new(parent->result, path, error)))
        return NULL;
    item->member = member;
    item->parent = parent;
    return PUSH(tree->all, item, error) && PUSH(parent->members, item, error) ? item : NULL;
}

static bool report(struct item *parent, struct item *item, fatinspect_error **error)
{
    bool is_new = !item->is_reported;
    item->is_reported = true;
    return !is_new || PUSH(parent->result->parts, item->result, error);
}

/* Nothing deeper than an archive in a wheel is rewritten, so only two packages make the way. */
static struct item *find_parent(struct item_tree *tree, const fatinspect_file *file,
                                bool is_reported, fatinspect_error **error)
{
    const fatinspect_package *way[2] = {0};
    for (const fatinspect_package *package = file->parent; package; package = package->parent) {
        way[1] = way[0];
        way[0] = package;
    }
    struct item *parent = &tree->top;
    for (size_t i = 0; i < COUNT_OF(way) && way[i]; i++) {
        void **slot = fatinspect_map_slot(&tree->packages, way[i]->path, error);
        if (!slot ||
            (!*slot && !(*slot = add_item(tree, parent, way[i]->path, way[i]->member, error))) ||
            (is_reported && !report(parent, *slot, error)))
            return NULL;
        parent = *slot;
    }
    return parent;
}

static bool leave_image_whole(const struct rewrite_job *job, struct item_tree *tree,
                              const fatinspect_package *package, fatinspect_error **error)
{
    while (package->parent)
        package = package->parent;
    const struct item *image = fatinspect_map_find(&tree->packages, package->path);
    fatinspect_error *cause = NULL;
    if (!is_candidate(image->result))
        return true;
    (void)REFUSE(&cause,
                 "container images are not rewritten; run `fatinspect %s` in the Dockerfile step "
                 "that installs the files",
                 job->method->verb);
    return fatinspect_slimmed_stays(image->result, cause, error);
}

static bool select_images(struct rewrite_job *job, struct item *item, struct arena *arena,
                          fatinspect_error **error)
{
    const fatinspect_file *file = item->file;
    struct selection *selection = &item->selection;
    if (is_for_windows(file))
        return REFUSE(error, "Windows binaries are not rewritten");
    selection->keeps = fatinspect_arena_alloc(arena, file->list.images.count + 1, 1, error);
    selection->places = fatinspect_arena_alloc(arena, file->fatbins.count, sizeof(size_t), error);
    for (size_t i = 0; selection->places && i < file->fatbins.count; i++)
        selection->places[i] = i;
    return selection->keeps && selection->places &&
           job->method->select(job, file, selection, arena, error);
}

static bool add_file(struct rewrite_job *job, struct item_tree *tree, const fatinspect_file *file,
                     fatinspect_error **error)
{
    bool is_reported = file->error || file->fatbins.count;
    struct item *parent = find_parent(tree, file, is_reported, error);
    /* A package that fails after some of its members is listed as a file as well. */
    struct item *item = file->error ? fatinspect_map_find(&tree->packages, file->path) : NULL;
    if (!parent || (!item && !(item = add_item(tree, parent, file->path, file->member, error))) ||
        (is_reported && !report(parent, item, error)))
        return false;
    item->file = file;
    item->result->old_size = item->result->new_size = file->source.size;
    fatinspect_error *cause = file->error ? fatinspect_error_copy(file->error) : NULL;
    if (!cause && file->fatbins.count)
        select_images(job, item, &tree->arena, &cause);
    return (!cause || fatinspect_slimmed_stays(item->result, cause, error)) &&
           (!file->layer || !is_reported || leave_image_whole(job, tree, file->parent, error));
}

bool fatinspect_items_gather(struct rewrite_job *job, const fatinspect_scan *scan,
                             struct item_tree *tree, fatinspect_error **error)
{
    struct progress progress = PROGRESS(&job->options, "choosing", scan->found.files.count);
    FOR_EACH (file, scan->found.files) {
        fatinspect_progress_add(&progress, 1);
        if (!fatinspect_progress_may_go_on(&progress, error) || !add_file(job, tree, *file, error))
            return false;
    }
    return true;
}

void fatinspect_items_release(struct item_tree *tree)
{
    FOR_EACH (item, tree->all)
        free((*item)->members.items);
    free(tree->all.items);
    free(tree->top.members.items);
    fatinspect_map_release(&tree->packages);
    fatinspect_arena_release(&tree->arena);
}

/* ---- One binary ---- */

bool fatinspect_item_rewrite(struct workshop *shop, struct item *item, struct patchwork *bytes,
                             fatinspect_error **error)
{
    if (!item->is_reported || !is_candidate(item->result))
        return true;
    fatinspect_error *cause = NULL;
    *bytes = (struct patchwork){&shop->arena};
    bool ok = shop->job->method->make(shop, item, bytes, &cause) ||
              fatinspect_slimmed_stays(item->result, cause, error);
    if (!is_changed(item->result))
        fatinspect_patchwork_release(bytes);
    return ok;
}

/* ---- Its proof ---- */

struct proving {
    const struct rewrite_job *job;
    const fatinspect_scan *scan;
    size_t next; /* members may share a name, so they are paired in order */
};

static bool prove_binary(struct proving *proving, const struct item *item, fatinspect_error **error)
{
    const fatinspect_file *now = NULL;
    for (size_t i = proving->next; item->file && !now && i < proving->scan->found.files.count;
         i++) {
        if (equal(proving->scan->found.files.items[i]->path, item->file->path)) {
            now = proving->scan->found.files.items[i];
            proving->next = i + 1;
        }
    }
    if (!item->file || !is_changed(item->result))
        return true;
    return now ? fatinspect_prove(proving->job, item->file, now, &item->selection, error)
               : DISPROVED(error, "a member is missing");
}

bool fatinspect_item_prove(const struct rewrite_job *job, const struct item *item, int fd,
                           fatinspect_error **error)
{
    fatinspect_options options = job->options;
    options.include = options.exclude = NULL;
    fatinspect_scan *scan = fatinspect_scan_new(&options, error);
    struct proving proving = {job, scan};
    bool ok = scan && fatinspect_scan_add_fd(scan, fd, item->result->path, error) &&
              prove_binary(&proving, item, error);
    FOR_EACH (member, item->members) {
        ok = ok && prove_binary(&proving, *member, error);
        FOR_EACH (object, (*member)->members)
            ok = ok && prove_binary(&proving, *object, error);
    }
    for (size_t i = 0; ok && i < scan->found.files.count; i++)
        if (scan->found.files.items[i]->error && !scan->found.files.items[i]->parent)
            ok = DISPROVED(error, fatinspect_error_message(scan->found.files.items[i]->error));
    fatinspect_scan_free(scan);
    return ok;
}
