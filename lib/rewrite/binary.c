#include "rewrite/binary.h"

#include <stdlib.h>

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

static bool add_cubin(const struct addition *addition, struct patchwork *entries,
                      fatinspect_error **error)
{
    struct payload payload = addition->entry.payload;
    struct bytes header;
    if (!fatinspect_entry_write(&addition->entry, entries->arena, &header, error))
        return false;
    fatinspect_patchwork_add_bytes(entries, header.data, header.size);
    fatinspect_patchwork_add(entries, addition->source, payload.offset, payload.stored_size);
    fatinspect_patchwork_add(entries, NULL, 0, -payload.stored_size % 8);
    return true;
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
        if (making->packed && making->packed[image_number(image)].size)
            ok = add_compressed(making, image, &entries, error);
        else
            fatinspect_patchwork_add(&entries, &making->file->source, image->entry.offset,
                                     image->entry.size);
    }
    FOR_EACH_ADDITION (addition, making->selection, fatbin)
        ok = ok && add_cubin(addition, &entries, error);
    uint8_t header[FATBIN_HEADER_SIZE] = FATBIN_SIGNATURE;
    put_integer(header + 8, entries.size, 8);
    fatinspect_patchwork_add_bytes(container, header, sizeof header);
    patchwork_add_all(container, &entries);
    fatinspect_patchwork_release(&entries);
    return ok;
}

bool fatinspect_make_binary(const struct making *making, struct new_binary *made,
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
