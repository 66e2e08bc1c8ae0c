#include "rewrite/binary.h"

#include "core/index/open.h"
#include "rewrite/proof.h"
#include "rewrite/selection.h"

#include <stdlib.h>

struct making {
    struct workshop *shop;
    const fatinspect_file *file;
    const struct selection *selection;
    struct extent *packed; /* see fatinspect_compress_images() */
};

static bool add_compressed(const struct making *making, const fatinspect_image *image,
                           struct patchwork *entries, fatinspect_error **error)
{
    struct extent packed = making->packed[image_number(image)];
    struct buffer buffer = {0};
    struct bytes header;
    bool ok =
        fatinspect_source_load(&making->file->source, image->offset,
                               image->payload.offset - image->offset, &buffer, &header, error);
    if (ok) {
        fatinspect_entry_set_zstd(buffer.data, image, (uint32_t)packed.size);
        fatinspect_patchwork_add_bytes(entries, header.data, header.size);
        bool is_guess = packed.offset == NO_OFFSET;
        fatinspect_patchwork_add(entries, is_guess ? NULL : &making->shop->spooled,
                                 is_guess ? 0 : packed.offset, packed.size);
        fatinspect_patchwork_add(entries, NULL, 0, -packed.size % 8);
        making->shop->guessed_bytes += is_guess ? packed.size : 0;
    }
    free(buffer.data);
    return ok;
}

static bool make_container(const struct making *making, const fatinspect_fatbin *fatbin,
                           struct patchwork *container, fatinspect_error **error)
{
    struct patchwork entries = {container->arena};
    bool ok = true;
    for (size_t i = 0; ok && i < fatbin->image_count; i++) {
        const fatinspect_image *image = &fatbin->images[i];
        if (!making->selection->keeps[image_number(image)] ||
            (i && image->entry.offset == image[-1].entry.offset))
            continue;
        if (making->packed[image_number(image)].size)
            ok = add_compressed(making, image, &entries, error);
        else
            fatinspect_patchwork_add(&entries, &making->file->source, image->entry.offset,
                                     image->entry.size);
    }
    uint8_t header[FATBIN_HEADER_SIZE] = FATBIN_SIGNATURE;
    put_integer(header + 8, entries.size, 8);
    fatinspect_patchwork_add_bytes(container, header, sizeof header);
    patchwork_add_all(container, &entries);
    fatinspect_patchwork_release(&entries);
    return ok;
}

static bool make_file(const struct making *making, struct slimmed_binary *made,
                      fatinspect_error **error)
{
    struct patchwork *result = &made->bytes;
    const fatinspect_file *file = making->file;
    struct patchwork *containers =
        fatinspect_arena_alloc(result->arena, file->fatbins.count, sizeof *containers, error);
    struct bytes mark = {0};
    bool ok = containers != NULL;
    for (size_t i = 0; ok && i < file->fatbins.count; i++) {
        containers[i].arena = result->arena;
        ok = file->fatbins.items[i].role == FATINSPECT_ROLE_EMBEDDED ||
             make_container(making, &file->fatbins.items[i], &containers[i], error);
        if (!file->machine) {
            patchwork_pad(result, round_up(result->size, 8));
            patchwork_add_all(result, &containers[i]);
        }
    }
    if (ok && file->machine)
        ok = (!making->selection->mark.rows ||
              fatinspect_slim_mark_write(&making->selection->mark, result->arena, &mark, error)) &&
             fatinspect_elf_rewrite(file, containers, mark, result, &made->held_back, error);
    for (size_t i = 0; containers && i < file->fatbins.count; i++)
        fatinspect_patchwork_release(&containers[i]);
    return ok && patchwork_is_whole(result, error);
}

/*
 * Our own verdict on a device link may rest on images that no GPU loads, as when they show that
 * nvlink left a source out. The slimmed file must not look better than it is, so those stay.
 */
static bool check_device_links(const struct making *making, struct selection *selection,
                               fatinspect_error **error)
{
    const fatinspect_file *file = making->file;
    struct slimmed_binary trial = {{&making->shop->arena}};
    fatinspect_file *slimmed = NULL;
    bool are_same = true;
    bool ok = make_file(making, &trial, error) &&
              (slimmed = fatinspect_file_new(file->path, &file->options, error));
    if (ok) {
        struct source source = fatinspect_patchwork_source(&trial.bytes);
        fatinspect_file_read(slimmed, &source);
        ok = fatinspect_compare_verdicts(making->shop->job, file, slimmed, selection, &are_same,
                                         error);
    }
    if (ok && !are_same)
        fatinspect_keep_device_links(file, selection);
    fatinspect_file_close(slimmed);
    fatinspect_patchwork_release(&trial.bytes);
    return ok;
}

bool fatinspect_slim_binary(struct workshop *shop, const fatinspect_file *file,
                            struct selection *selection, bool is_estimate,
                            struct slimmed_binary *result, fatinspect_error **error)
{
    *result = (struct slimmed_binary){{&shop->arena}};
    if (file->format == FATINSPECT_FORMAT_PE || file->format == FATINSPECT_FORMAT_COFF_OBJECT)
        return REFUSE(error, "Windows binaries are not rewritten");
    struct making making = {shop, file, selection};
    making.packed = fatinspect_arena_alloc(&shop->arena, file->list.images.count + 1,
                                           sizeof *making.packed, error);
    if (!making.packed ||
        (selection->mark.rows && may_have_device_links(file) && !is_object(file) &&
         !check_device_links(&making, selection, error)) ||
        (selection->mark.rows && file->machine && !is_closed(shop->job, file) &&
         !fatinspect_list_removed(shop->job, file, selection, &shop->arena, error)) ||
        ((shop->job->flags & FATINSPECT_SLIM_COMPRESS) &&
         !fatinspect_compress_images(shop, file, selection->keeps, is_estimate, making.packed,
                                     error)))
        return false;
    for (size_t i = 0; i < file->list.images.count; i++)
        result->is_compressed |= making.packed[i].size != 0;
    return (!selection->mark.rows && !result->is_compressed) || make_file(&making, result, error);
}
