#include "rewrite/patchwork.h"

#include <errno.h>
#include <stdlib.h>

static void add_piece(struct patchwork *work, struct piece piece)
{
    struct piece *last = work->pieces.count ? &work->pieces.items[work->pieces.count - 1] : NULL;
    piece.start = work->size;
    if (last && last->source == piece.source && last->bytes == piece.bytes &&
        last->offset + last->size == piece.offset)
        last->size += piece.size;
    else if (piece.size)
        work->is_broken |= !PUSH(work->pieces, piece, NULL);
    work->size += piece.size;
}

void fatinspect_patchwork_add(struct patchwork *work, const struct source *source, uint64_t offset,
                              uint64_t size)
{
    add_piece(work, (struct piece){.size = size, .source = source, .offset = offset});
}

void fatinspect_patchwork_add_bytes(struct patchwork *work, const void *bytes, size_t size)
{
    const char *copy = fatinspect_arena_string(work->arena, bytes, size, NULL);
    work->is_broken |= !copy;
    add_piece(work, (struct piece){.size = size, .bytes = (const uint8_t *)copy});
}

/* The part of a range that the first piece in it covers. Its size is 0 past the end. */
static struct piece piece_at(const struct patchwork *work, uint64_t offset, uint64_t size)
{
    size_t low = 0;
    for (size_t high = work->pieces.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct piece *piece = &work->pieces.items[middle];
        if (piece->start + piece->size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == work->pieces.count || work->is_broken)
        return (struct piece){0};
    struct piece piece = work->pieces.items[low];
    piece.offset += offset - piece.start;
    piece.size = MIN(size, piece.size - (offset - piece.start));
    return piece;
}

void fatinspect_patchwork_add_part(struct patchwork *work, const struct patchwork *other,
                                   uint64_t offset, uint64_t size)
{
    work->is_broken |= other->is_broken;
    for (struct piece piece; (piece = piece_at(other, offset, size)).size; size -= piece.size) {
        add_piece(work, piece);
        offset += piece.size;
    }
}

static int read_pieces(uint64_t offset, void *buffer, size_t size, void *work)
{
    uint8_t *out = buffer;
    for (struct piece piece; (piece = piece_at(work, offset, size)).size; size -= piece.size) {
        if (piece.bytes)
            memcpy(out, piece.bytes + piece.offset, piece.size);
        else if (!piece.source)
            memset(out, 0, piece.size);
        else if (!fatinspect_source_read(piece.source, piece.offset, out, piece.size, NULL))
            return EIO;
        out += piece.size;
        offset += piece.size;
    }
    return size ? ENOMEM : 0;
}

struct source fatinspect_patchwork_source(const struct patchwork *work)
{
    return fatinspect_source_of_callback(read_pieces, (void *)work, work->size);
}

void fatinspect_patchwork_release(struct patchwork *work)
{
    free(work->pieces.items);
    *work = (struct patchwork){work->arena};
}

void fatinspect_splice(struct splices *splices, uint64_t offset, uint64_t size,
                       struct patchwork with)
{
    if (PUSH(splices->list, ((struct splice){offset, size, with}), NULL))
        return;
    splices->is_broken = true;
    fatinspect_patchwork_release(&with);
}

static int compare_splices(const void *a, const void *b)
{
    return ORDER(((const struct splice *)a)->offset, ((const struct splice *)b)->offset);
}

bool fatinspect_splices_apply(struct splices *splices, const struct patchwork *base, uint64_t size,
                              struct patchwork *work, fatinspect_error **error)
{
    uint64_t done = 0;
    work->is_broken |= splices->is_broken;
    SORT(splices->list, compare_splices);
    FOR_EACH (splice, splices->list) {
        if (splice->offset < done || !range_fits(splice->offset, splice->size, size))
            return FAIL(error, FATINSPECT_UNSUPPORTED,
                        "two parts of the file must change, but they overlap");
        fatinspect_patchwork_add_part(work, base, done, splice->offset - done);
        patchwork_add_all(work, &splice->with);
        done = splice->offset + splice->size;
    }
    fatinspect_patchwork_add_part(work, base, done, size - done);
    return patchwork_is_whole(work, error);
}

void fatinspect_splices_release(struct splices *splices)
{
    FOR_EACH (splice, splices->list)
        fatinspect_patchwork_release(&splice->with);
    CLEAR(splices->list);
}
