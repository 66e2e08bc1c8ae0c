#include "core/index/embedded.h"

#include "core/image/cubin_elf.h"
#include "core/image/ptx.h"
#include "core/image/zstd_frame.h"
#include "core/index/add.h"

#include <stdlib.h>

enum {
    SMALLEST_WINDOW = 4096,      /* fatbins often follow each other closely, */
    LARGEST_WINDOW = 128 * 1024, /* and where none do, this much stays in the cache */
    BLOCK = 64,
    LOOKAHEAD = BLOCK + 32, /* enough to recognise what starts on a window's last byte */
    LONGEST_PTX_PREAMBLE = 4096,
    MOST_PREAMBLE_TRIES = 16,
};

struct search {
    fatinspect_file *file;
    struct region region;
    uint64_t end;
    uint64_t taken;  /* what lies before this belongs to something already found */
    uint64_t wasted; /* bytes read for candidates that were no GPU code after all */
    uint64_t expanded_in_vain;
    bool with_zstd;
};

static bool is_text(uint8_t c)
{
    return (c >= ' ' && c < 0x7f) || is_space(c);
}

/* How far the PTX at `offset` reaches. Other text may follow with nothing in between. */
static bool measure_ptx(const struct search *search, uint64_t offset, struct buffer *buffer,
                        uint64_t *size, fatinspect_error **error)
{
    uint64_t most = MIN(search->end - offset, search->file->options.max_image_size + 1);
    for (uint64_t wanted = SMALLEST_WINDOW;; wanted *= 4) {
        struct bytes view;
        if (!fatinspect_source_load(&search->file->source, offset, MIN(wanted, most), buffer, &view,
                                    error))
            return false;
        size_t length = 0;
        while (length < view.size && view.data[length] && view.data[length] != 0x7f)
            length++;
        buffer->data[length] = '\0';
        struct ptx_extent extent = fatinspect_ptx_measure((const char *)view.data);
        *size = extent.size;
        if (!extent.may_go_on || length < view.size)
            return true;
        if (view.size == most) {
            *size = most == search->end - offset ? extent.size : most;
            return true;
        }
    }
}

/* How many bytes before `offset` are the comments that belong to the PTX there. */
static bool measure_preamble(const struct search *search, uint64_t offset, size_t *size,
                             fatinspect_error **error)
{
    uint8_t raw[LONGEST_PTX_PREAMBLE + 1];
    struct bytes view;
    uint64_t first = offset - MIN(offset - search->taken, sizeof raw - 1);
    if (!fatinspect_source_peek(&search->file->source, first, offset, raw, sizeof raw - 1, &view,
                                error))
        return false;
    raw[view.size] = '\0';
    size_t start = view.size;
    while (start && is_text(raw[start - 1]))
        start--;
    const char *text = (const char *)raw + start;
    for (int tries = 0; text && fatinspect_ptx_sniff(text) != PTX_UNDECIDED; tries++)
        text = tries < MOST_PREAMBLE_TRIES ? strstr(text + 1, "//") : NULL;
    *size = text ? strlen(text) : 0;
    return true;
}

static bool add_ptx(struct search *search, struct region place, uint64_t *size,
                    fatinspect_error **error)
{
    struct buffer buffer = {0};
    size_t preamble;
    bool ok = measure_ptx(search, place.offset, &buffer, size, error) &&
              measure_preamble(search, place.offset, &preamble, error);
    /* A statement that never ends is read, but is no part of the result. */
    search->wasted += buffer.capacity - MIN(buffer.capacity, 4 * *size + SMALLEST_WINDOW + 1);
    free(buffer.data);
    if (!ok)
        return false;
    place.offset -= preamble;
    place.size = preamble + *size;
    return fatinspect_add_bare(search->file, place, FATINSPECT_KIND_PTX, error);
}

static bool may_be_code(struct bytes start)
{
    return fatinspect_is_cubin(start) || fatinspect_ptx_sniff((const char *)start.data) != PTX_NO;
}

/* The host code expands such a frame itself, as cuBLASLt does. */
static bool add_zstd_frame(struct search *search, struct region place, uint64_t *size,
                           fatinspect_error **error)
{
    fatinspect_file *file = search->file;
    struct source rest = source_part(&file->source, place.offset, search->end - place.offset);
    struct zstd_frame frame = {0};
    bool ok = fatinspect_zstd_frame_expand(&rest, file->options.max_image_size, may_be_code, &frame,
                                           error);
    struct bytes code = {frame.expanded.data, frame.size};
    *size = place.size = frame.stored_size;
    ok = ok && fatinspect_add_expanded(file, place,
                                       fatinspect_is_cubin(code) ? FATINSPECT_KIND_CUBIN
                                                                 : FATINSPECT_KIND_PTX,
                                       FATINSPECT_COMPRESSION_ZSTD, code, error);
    /* Other data in frames is no false start, but it must not cost without bound either. */
    search->expanded_in_vain += ok ? 0 : frame.size;
    free(frame.expanded.data);
    return ok;
}

/* Sets `*size` to how far the candidate reaches from `offset`, as far as that became known. */
static bool add_candidate(struct search *search, struct bytes start, uint64_t offset,
                          uint64_t *size, fatinspect_error **error)
{
    fatinspect_file *file = search->file;
    struct region place = {offset, 0, search->region.section, FATINSPECT_ROLE_EMBEDDED};
    if (HAS_LITERAL(start, 0, FATBIN_SIGNATURE))
        return fatinspect_add_fatbin_at(file, search->region, offset, size, error);
    if (HAS_LITERAL(start, 0, ZSTD_FRAME_MAGIC))
        return add_zstd_frame(search, place, size, error);
    if (!fatinspect_is_cubin(start))
        return add_ptx(search, place, size, error);
    bool measured =
        fatinspect_cubin_measure(&file->source, offset, search->end, &place.size, error);
    *size = place.size;
    return measured && fatinspect_add_bare(file, place, FATINSPECT_KIND_CUBIN, error);
}

static bool looks_like_code(const struct search *search, struct bytes start)
{
    return HAS_LITERAL(start, 0, FATBIN_SIGNATURE) || fatinspect_is_cubin(start) ||
           (HAS_LITERAL(start, 0, ".version") && is_space(u8_at(start, 8)) &&
            is_digit(u8_at(start, 9))) ||
           (search->with_zstd && HAS_LITERAL(start, 0, ZSTD_FRAME_MAGIC));
}

static bool is_within_bounds(const struct search *search, fatinspect_error **error)
{
    uint64_t limit = search->file->options.max_total_size;
    if (search->expanded_in_vain > limit)
        return OVER_LIMIT(error, "the expanded size", "max-total-size", limit);
    /* Crafted candidates can overlap, which would make the search quadratic. */
    return search->wasted / 16 <= search->region.size + (uint64_t)8 * LARGEST_WINDOW ||
           FAIL(error, FATINSPECT_OVER_LIMIT, "its data has too many false starts of GPU code");
}

/* A candidate that turns out malformed was a chance match, and is forgotten. */
static bool try_candidate(struct search *search, struct bytes start, uint64_t offset,
                          fatinspect_error **error)
{
    struct image_list *list = &search->file->list;
    struct image_list before = *list;
    fatinspect_error *cause = NULL;
    uint64_t size = 0;
    if (add_candidate(search, start, offset, &size, &cause)) {
        search->taken = offset + size;
        return is_within_bounds(search, error);
    }
    if (!is_content_error(cause))
        return PASS_ON(error, cause);
    fatinspect_error_free(cause);
    search->wasted += size + SMALLEST_WINDOW;
    list->images.count = before.images.count;
    list->expanded = before.expanded;
    return is_within_bounds(search, error);
}

/* A first sieve, on two bytes of each signature, in a form that compilers vectorise. */
static bool block_may_start_code(const uint8_t *block)
{
    uint8_t any = 0;
    for (size_t i = 0; i < BLOCK; i++)
        any |= (uint8_t)(((block[i] == 0x50) & (block[i + 3] == 0xba)) |
                         ((block[i] == 0x7f) & (block[i + 3] == 'F')) |
                         ((block[i] == '.') & (block[i + 1] == 'v')));
    return any;
}

/* Tries the first `size` places in a window, which has LOOKAHEAD more bytes, real or zero. */
static bool search_window(struct search *search, const uint8_t *window, size_t size,
                          uint64_t offset, fatinspect_error **error)
{
    for (size_t block = 0; block < size; block += BLOCK) {
        if (offset + block + BLOCK <= search->taken ||
            !(block_may_start_code(window + block) ||
              (search->with_zstd && memchr(window + block, *ZSTD_FRAME_MAGIC, BLOCK))))
            continue;
        for (size_t at = block; at < MIN(block + BLOCK, size); at++) {
            struct bytes start = {window + at, LOOKAHEAD};
            if (offset + at >= search->taken && looks_like_code(search, start) &&
                !try_candidate(search, start, offset + at, error))
                return false;
        }
    }
    return true;
}

bool fatinspect_search_data(fatinspect_file *file, struct region region, fatinspect_error **error)
{
    struct search search = {file, region, region.offset + region.size, region.offset,
                            .with_zstd = file->options.flags & FATINSPECT_SEARCH_COMPRESSED};
    uint8_t *window = allocated(malloc(MIN(region.size, LARGEST_WINDOW) + LOOKAHEAD), error);
    bool ok = window != NULL;
    size_t wanted = SMALLEST_WINDOW;
    for (uint64_t at = region.offset; ok && at < search.end;) {
        size_t size = (size_t)MIN(wanted, search.end - at);
        struct bytes view;
        ok = fatinspect_source_peek(&file->source, at, search.end, window, size + LOOKAHEAD, &view,
                                    error);
        memset(window + view.size, 0, size + LOOKAHEAD - view.size);
        ok = ok && search_window(&search, window, size, at, error);
        wanted =
            search.taken > at + size ? SMALLEST_WINDOW : MIN(wanted * 2, (size_t)LARGEST_WINDOW);
        at = MAX(at + size, search.taken);
    }
    free(window);
    return ok;
}
