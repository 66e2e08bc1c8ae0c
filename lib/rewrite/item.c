#include "rewrite/item.h"

#include "core/target/release.h"
#include "rewrite/binary.h"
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

static bool leave_image_whole(struct item_tree *tree, const fatinspect_package *package,
                              fatinspect_error **error)
{
    while (package->parent)
        package = package->parent;
    const struct item *image = fatinspect_map_find(&tree->packages, package->path);
    fatinspect_error *cause = NULL;
    if (!is_candidate(image->result))
        return true;
    (void)REFUSE(&cause, "an image is not rewritten; slim in the step of the Dockerfile that "
                         "installs the files");
    return fatinspect_slimmed_stays(image->result, cause, error);
}

static bool add_file(const struct slim_job *job, struct item_tree *tree,
                     const fatinspect_file *file, fatinspect_error **error)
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
        fatinspect_select_images(job, file, &item->selection, &tree->arena, &cause);
    return (!cause || fatinspect_slimmed_stays(item->result, cause, error)) &&
           (!file->layer || !is_reported || leave_image_whole(tree, file->parent, error));
}

bool fatinspect_items_gather(const struct slim_job *job, const fatinspect_scan *scan,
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

static uint64_t embedded_size(const fatinspect_file *file)
{
    uint64_t size = 0;
    FOR_EACH (fatbin, file->fatbins)
        size += fatbin->role == FATINSPECT_ROLE_EMBEDDED ? fatbin->size : 0;
    return size;
}

/* Tells why the file is no smaller than it is. Of one that has shrunk, only what is large. */
static void explain_size(const struct item *item, const struct slimmed_binary *made,
                         struct text *text)
{
    uint64_t least = is_slimmed(item->result) ? item->result->new_size / 20 : 0;
    if (made->held_back > MAX(least, 1024U))
        fatinspect_text_join(text, "; ",
                             "%s cannot be cut, since host code may hold the address of a fatbin",
                             fatinspect_size_text(made->held_back).s);
    else if (made->bytes.size && !is_slimmed(item->result))
        fatinspect_text_join(text, "; ", "too little can go to make the file shorter");
    if (embedded_size(item->file) > least)
        fatinspect_text_join(text, "; ",
                             "%s of embedded code stays, since the host code chooses among it",
                             fatinspect_size_text(embedded_size(item->file)).s);
}

static bool note_result(const struct slim_job *job, struct item *item,
                        const struct slimmed_binary *made, bool is_estimate,
                        fatinspect_error **error)
{
    fatinspect_slimmed *result = item->result;
    char note[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(note, sizeof note);
    bool is_shorter = made->bytes.size && made->bytes.size < result->old_size;
    if (is_shorter && is_closed(job, item->file)) {
        result->outcome = FATINSPECT_SLIM_OUTCOME_CLOSED;
        result->closed_saving = result->old_size - made->bytes.size;
        result->note = "NVIDIA's terms forbid changing it";
        return true;
    }
    if (is_shorter) {
        result->outcome = FATINSPECT_SLIM_OUTCOME_SLIMMED;
        result->new_size = made->bytes.size;
        result->is_estimate = is_estimate && made->is_compressed;
        result->needed_driver = made->is_compressed ? ZSTD_DRIVER : 0;
    }
    explain_size(item, made, &text);
    if (item->selection.keeps_witnesses)
        fatinspect_text_join(&text, "; ",
                             "some images for other GPUs stay, since only they show that kernels "
                             "are stubs or are missing");
    if (item->selection.keeps_links)
        fatinspect_text_join(&text, "; ",
                             "its separately compiled code (-rdc) stays, since its "
                             "verdict rests on images for other GPUs");
    if (item->selection.faulty_gpus && !text.length && !is_shorter)
        fatinspect_text_add(&text, "nothing can go");
    if (item->selection.faulty_gpus)
        fatinspect_text_join(&text, "; ", "as before, it lacks code that runs on %s",
                             item->selection.faulty_gpus);
    return !text.length || (result->note = fatinspect_arena_copy(&result->all->arena, note, error));
}

bool fatinspect_item_slim(struct workshop *shop, struct item *item, struct patchwork *bytes,
                          fatinspect_error **error)
{
    if (!item->is_reported || !is_candidate(item->result))
        return true;
    bool is_estimate =
        (shop->job->flags & FATINSPECT_SLIM_DRY_RUN) || is_closed(shop->job, item->file);
    struct slimmed_binary made;
    fatinspect_error *cause = NULL;
    bool ok = fatinspect_slim_binary(shop, item->file, &item->selection, is_estimate, &made, &cause)
                  ? note_result(shop->job, item, &made, is_estimate, error)
                  : fatinspect_slimmed_stays(item->result, cause, error);
    if (is_slimmed(item->result))
        *bytes = made.bytes;
    else
        fatinspect_patchwork_release(&made.bytes);
    return ok;
}

/* ---- Its proof ---- */

struct proving {
    const struct slim_job *job;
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
    if (!item->file || !is_slimmed(item->result))
        return true;
    return now ? fatinspect_prove(proving->job, item->file, now, &item->selection, error)
               : DISPROVED(error, "a member is missing");
}

bool fatinspect_item_prove(const struct slim_job *job, const struct item *item, int fd,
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
