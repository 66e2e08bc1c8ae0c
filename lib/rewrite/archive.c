/* Rewrites the members of a static archive (.a), and updates its symbol index. */
#include "package/static_archive.h"
#include "rewrite/item.h"

#include <ar.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* All that lies after `offset` comes nearer to the start by `saved`, modulo 2 to the 64. */
struct step {
    uint64_t offset, saved;
};

struct rewriting {
    struct workshop *shop;
    const struct source *archive;
    struct item *item;
    size_t next; /* of its members, which come in the order of the archive */
    struct splices splices;
    ARRAY(struct step) steps;
};

static bool read_header(const struct source *archive, uint64_t offset, struct ar_hdr *header,
                        uint64_t *size, fatinspect_error **error)
{
    char digits[sizeof header->ar_size + 1] = "";
    if (!fatinspect_source_read(archive, offset, header, sizeof *header, error))
        return false;
    memcpy(digits, header->ar_size, sizeof header->ar_size);
    *size = strtoull(digits, NULL, 10);
    return (memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) == 0 &&
            memcmp(header->ar_name, "#1/", strlen("#1/")) != 0 &&
            memcmp(header->ar_name, "__.SYMDEF", strlen("__.SYMDEF")) != 0) ||
           REFUSE(error, "archives in BSD's format are not rewritten");
}

static bool replace_member(struct rewriting *job, const struct source *contents,
                           const struct patchwork *bytes, fatinspect_error **error)
{
    struct ar_hdr header;
    uint64_t size;
    uint64_t offset = contents->base - job->archive->base - sizeof header;
    if (!read_header(job->archive, offset, &header, &size, error))
        return false;
    char digits[32];
    snprintf(digits, sizeof digits, "%-10" PRIu64, bytes->size);
    memcpy(header.ar_size, digits, sizeof header.ar_size);
    struct patchwork member = {bytes->arena};
    fatinspect_patchwork_add_bytes(&member, &header, sizeof header);
    patchwork_add_all(&member, bytes);
    fatinspect_patchwork_add_bytes(&member, "\n", bytes->size % 2);
    size = MIN(sizeof header + round_up(contents->size, 2), job->archive->size - offset);
    struct step step = {offset, size - member.size};
    step.saved += job->steps.count ? job->steps.items[job->steps.count - 1].saved : 0;
    fatinspect_splice(&job->splices, offset, size, member);
    return PUSH(job->steps, step, error);
}

static bool take_member(const char *name, const struct source *contents, void *data,
                        fatinspect_error **error)
{
    struct rewriting *job = data;
    struct item *item =
        job->next < job->item->members.count ? job->item->members.items[job->next] : NULL;
    if (!item || !item->member || !equal(item->member, name))
        return true;
    job->next++;
    if (!item->file || item->file->source.size != contents->size)
        return !item->is_reported || !is_candidate(item->result) ||
               REFUSE(error, "one of its members is itself an archive or a compressed file");
    struct patchwork bytes = {0};
    bool ok = fatinspect_item_rewrite(job->shop, item, &bytes, error) &&
              (!bytes.size || replace_member(job, contents, &bytes, error));
    fatinspect_patchwork_release(&bytes);
    return ok && may_go_on(job->shop->job, 0, error);
}

static uint64_t new_offset(const struct rewriting *job, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = job->steps.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (job->steps.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return offset - (low ? job->steps.items[low - 1].saved : 0);
}

static uint64_t swapped(uint64_t number, size_t width)
{
    return __builtin_bswap64(number) >> (64 - 8 * width);
}

/* The symbol index is a count, the offsets of members, and names. Its numbers are big-endian. */
static bool update_index(struct rewriting *job, fatinspect_error **error)
{
    struct ar_hdr header;
    uint64_t size;
    if (!read_header(job->archive, SARMAG, &header, &size, error))
        return false;
    size_t width = memcmp(header.ar_name, "/SYM64/", strlen("/SYM64/")) == 0 ? 8 : 4;
    if (width == 4 && memcmp(header.ar_name, "/ ", strlen("/ ")) != 0)
        return true;
    struct buffer buffer = {0};
    struct bytes index;
    uint64_t start = SARMAG + sizeof header;
    bool ok = fatinspect_source_load(job->archive, start, size, &buffer, &index, error);
    uint64_t count = ok ? swapped(bytes_integer(index, 0, width), width) : 0;
    uint64_t end = width;
    for (; count && end + width <= size; count--, end += width) {
        uint64_t offset = new_offset(job, swapped(bytes_integer(index, end, width), width));
        ok = ok && (width == 8 || offset <= UINT32_MAX ||
                    REFUSE(error, "it would grow too large for its symbol index"));
        put_integer(buffer.data + end, swapped(offset, width), width);
    }
    if (ok && end > width) {
        struct patchwork numbers = {&job->shop->arena};
        fatinspect_patchwork_add_bytes(&numbers, buffer.data, end);
        fatinspect_splice(&job->splices, start, end, numbers);
    }
    free(buffer.data);
    return ok;
}

bool fatinspect_rewrite_archive(struct workshop *shop, struct item *item,
                                const struct source *archive, struct patchwork *bytes,
                                fatinspect_error **error)
{
    struct rewriting job = {shop, archive, item};
    struct patchwork whole = {&shop->arena};
    fatinspect_patchwork_add(&whole, archive, 0, archive->size);
    bytes->arena = &shop->arena;
    bool ok =
        fatinspect_static_archive_walk(archive, &shop->job->options, take_member, &job, error) &&
        (job.next == item->members.count || REFUSE(error, "its members could not be told apart")) &&
        (!job.steps.count ||
         (update_index(&job, error) &&
          fatinspect_splices_apply(&job.splices, &whole, whole.size, bytes, error)));
    if (ok)
        fatinspect_slimmed_sum_up(item->result);
    if (ok && job.steps.count)
        item->result->new_size = bytes->size;
    fatinspect_patchwork_release(&whole);
    fatinspect_splices_release(&job.splices);
    free(job.steps.items);
    return ok;
}
