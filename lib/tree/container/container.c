#include "tree/container/container.h"
#include "tree/container/layer.h"

#include <stdlib.h>

struct container *fatinspect_container_new(const struct container_request *request,
                                           fatinspect_error **error)
{
    struct container *container = allocated(calloc(1, sizeof *container), error);
    if (!container)
        return NULL;
    container->request = *request;
    fatinspect_file_tree_start(&container->tree, request->unpacking);
    container->root = (struct root){
        fatinspect_arena_printf(&container->arena, error, "%s!", request->path), &container->tree};
    if (container->root.name)
        return container;
    fatinspect_container_free(container);
    return NULL;
}

void fatinspect_container_forget_tree(struct container *container)
{
    FOR_EACH (layer, container->layers)
        fatinspect_layer_forget_files(*layer);
    fatinspect_file_tree_release(&container->tree);
}

void fatinspect_container_free(struct container *container)
{
    if (!container)
        return;
    fatinspect_container_forget_tree(container);
    FOR_EACH (layer, container->layers)
        fatinspect_layer_close(*layer);
    fatinspect_squashfs_free(container->squashfs);
    free(container->layers.items);
    free(container->warnings.items);
    fatinspect_arena_release(&container->arena);
    free(container);
}

struct tar_store {
    struct store store;
    struct source tar;
    struct file_tree *tree;
};

static bool open_tar_member(struct store *store, const struct stored_file *file,
                            struct source *source, fatinspect_error **error)
{
    const struct source *tar = &((struct tar_store *)store)->tar;
    if (file->offset == NO_OFFSET)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "it is stored as a sparse file; unpack the tar");
    if (!range_fits(file->offset, file->size, tar->size))
        return DAMAGED(error, NO_OFFSET, "the tar file is cut short");
    *source = source_part(tar, file->offset, file->size);
    return true;
}

static bool add_tar_member(const struct member *member, void *data, fatinspect_error **error)
{
    struct tar_store *self = data;
    struct file_tree *tree = self->tree;
    struct tree_entry entry;
    return fatinspect_tree_entry_of(member, &self->store, tree->unpacking, &tree->arena,
                                    &tree->arena, &entry, error) &&
           fatinspect_file_tree_apply(tree, &entry, error);
}

bool fatinspect_container_read_tar(struct container *container, const struct source *tar,
                                   fatinspect_error **error)
{
    struct tar_store *store = fatinspect_arena_alloc(&container->arena, 1, sizeof *store, error);
    if (!store)
        return false;
    container->kind = CONTAINER_TAR;
    *store = (struct tar_store){{open_tar_member}, *tar, &container->tree};
    store->tar.cache = NULL;
    struct source_stream input = fatinspect_source_stream(&store->tar, NULL);
    bool ok = fatinspect_walk_members(&input.stream, WHOLE_TAR, NULL, add_tar_member, store, error);
    fatinspect_stream_release(&input.stream);
    return ok;
}

bool fatinspect_container_read_image(struct container *container, const struct root *parts,
                                     const char *folder, fatinspect_error **error)
{
    struct image_plan plan;
    container->kind = CONTAINER_IMAGE;
    if (!fatinspect_plan_container_image(container, parts, folder, &plan, error))
        return false;
    container->settings = plan.settings;
    return fatinspect_merge_layers(container, parts, &plan, error);
}
