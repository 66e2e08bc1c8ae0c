#include "core/index/fatbin_kernels.h"

#include "core/index/glance.h"
#include "core/index/host_names.h"
#include "core/index/removed.h"

#include <stdlib.h>

/* Bits of fatbin_facts.flags. */
enum {
    LOOKED_FOR_KERNELS = 1 << 0,
    HAS_KERNELS = 1 << 1,
    COMPARED = 1 << 2,
    ALL_ALIKE = 1 << 3,
    COMPLETE = 1 << 4,
    ANY_RELOCATABLE = 1 << 5,
    DEMANDING_PTX = 1 << 6
};

struct comparing {
    const fatinspect_fatbin *fatbin;
    struct decoder *decoder;
    struct comparison result;
    struct glance glance;
    bool has_widest;
    bool is_tangled;      /* two images each have a kernel that the other lacks */
    struct buffer widest; /* the names in the image with the most so far, each ended by a NUL */
    size_t widest_count;
};

static bool keep_as_widest(struct comparing *comparing, fatinspect_error **error)
{
    size_t size = 0;
    FOR_EACH (name, comparing->glance.front.kernels)
        size += strlen(*name) + 1;
    if (!fatinspect_buffer_reserve(&comparing->widest, size, error))
        return false;
    char *end = (char *)comparing->widest.data;
    FOR_EACH (name, comparing->glance.front.kernels)
        end = stpcpy(end, *name) + 1;
    comparing->widest_count = comparing->glance.front.kernels.count;
    return comparing->has_widest = true;
}

/* How many names the image in hand shares with the widest. Both are in order. */
static size_t count_shared(const struct comparing *comparing)
{
    const char *known = (const char *)comparing->widest.data;
    size_t left = comparing->widest_count;
    size_t shared = 0;
    FOR_EACH (name, comparing->glance.front.kernels)
        for (int order = -1; left && order < 0 && (order = strcmp(known, *name)) <= 0; left--) {
            shared += order == 0;
            known += strlen(known) + 1;
        }
    return shared;
}

static bool compare_with_widest(struct comparing *comparing, size_t index, fatinspect_error **error)
{
    struct comparison *result = &comparing->result;
    size_t shared = count_shared(comparing);
    bool has_more = comparing->glance.front.kernels.count > shared;
    bool lacks_some = comparing->widest_count > shared;
    result->all_alike &= !comparing->has_widest || !(has_more || lacks_some);
    comparing->is_tangled |= has_more && lacks_some;
    if (has_more)
        result->with_all_kernels = 0;
    if (!lacks_some && !comparing->is_tangled)
        result->with_all_kernels |= UINT64_C(1) << index;
    return (comparing->has_widest && !has_more) || keep_as_widest(comparing, error);
}

/* A bit for each large PTX image that has the same target as a cubin. */
static uint64_t large_ptx_beside(const fatinspect_image *cubin)
{
    const fatinspect_fatbin *fatbin = cubin->fatbin;
    struct target wanted = {FATINSPECT_KIND_PTX, cubin->target.arch, cubin->target.suffix};
    uint64_t images = 0;
    for (size_t i = 0; cubin->target.kind == FATINSPECT_KIND_CUBIN && i < compared_count(fatbin);
         i++)
        if (fatinspect_target_order(fatbin->images[i].target, wanted) == 0 &&
            fatbin->images[i].size > LARGEST_PTX_READ_TWICE)
            images |= UINT64_C(1) << i;
    return images;
}

static bool compare_image(struct comparing *comparing, const fatinspect_image *image,
                          fatinspect_error **error)
{
    struct comparison *result = &comparing->result;
    struct glance *glance = &comparing->glance;
    uint64_t ptx = large_ptx_beside(image);
    unsigned wishes = GLANCE_KERNELS | (ptx ? GLANCE_NOTES : 0U);
    if (facts_of(image->fatbin)->expected & ptx)
        fatinspect_image_expect(image);
    if (!fatinspect_image_glance(image, comparing->decoder, wishes, glance, error))
        return false;
    result->complete &= glance->sound;
    result->any_relocatable |= glance->code.relocatable;
    result->has_demanding_ptx |=
        image->target.kind == FATINSPECT_KIND_PTX && glance->front.may_be_demanding;
    if (!glance->sound)
        return true;
    /* Of two PTX images for one target, there is no telling which one the cubin came from. */
    if (glance->code.source_arch == image->target.arch && !(ptx & (ptx - 1)))
        result->repeated_ptx |= ptx;
    return compare_with_widest(comparing, fatinspect_image_index(image), error);
}

static bool compare_kind(struct comparing *comparing, fatinspect_kind kind,
                         fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = comparing->fatbin;
    for (size_t i = 0; i < compared_count(fatbin); i++)
        if (fatbin->images[i].target.kind == kind && is_compared(fatbin, comparing->result, i) &&
            !compare_image(comparing, &fatbin->images[i], error))
            return false;
    return true;
}

bool fatinspect_fatbin_compare(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                               struct comparison *comparison, fatinspect_error **error)
{
    struct fatbin_facts *facts = facts_of(fatbin);
    if (!(facts->flags & COMPARED)) {
        struct comparing comparing = {
            fatbin, decoder, {.all_alike = true, .complete = fatbin->image_count <= MOST_SIBLINGS}};
        bool ok = compare_kind(&comparing, FATINSPECT_KIND_CUBIN, error) &&
                  compare_kind(&comparing, FATINSPECT_KIND_PTX, error);
        fatinspect_glance_release(&comparing.glance);
        free(comparing.widest.data);
        if (!ok)
            return false;
        struct comparison found = comparing.result;
        facts->repeated_ptx = found.repeated_ptx;
        facts->with_all_kernels = found.with_all_kernels;
        facts->flags |= COMPARED | (found.all_alike ? ALL_ALIKE : 0U) |
                        (found.complete ? COMPLETE : 0U) |
                        (found.any_relocatable ? ANY_RELOCATABLE : 0U) |
                        (found.has_demanding_ptx ? DEMANDING_PTX : 0U);
    }
    unsigned flags = facts->flags;
    *comparison =
        (struct comparison){flags & ALL_ALIKE,     flags & COMPLETE,    flags & ANY_RELOCATABLE,
                            flags & DEMANDING_PTX, facts->repeated_ptx, facts->with_all_kernels};
    return true;
}

bool fatinspect_image_may_be_demanding(const fatinspect_image *image, struct comparison comparison,
                                       struct decoder *decoder, bool *may_be,
                                       fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = image->fatbin;
    size_t index = fatinspect_image_index(image);
    *may_be = true;
    if (index >= MOST_SIBLINGS)
        return true;
    if (image->target.kind == FATINSPECT_KIND_PTX && is_compared(fatbin, comparison, index)) {
        *may_be = comparison.has_demanding_ptx;
        return true;
    }
    /* The cubin that was compiled from large PTX stands for it. */
    for (size_t i = 0; i < compared_count(fatbin); i++)
        if (large_ptx_beside(&fatbin->images[i]) >> index & 1)
            image = &fatbin->images[i];
    struct glance glance = {0};
    index = fatinspect_image_index(image);
    bool ok =
        !fatinspect_image_is_readable(image) || (facts_of(fatbin)->demands_known >> index & 1) ||
        fatinspect_image_glance(image, decoder, GLANCE_KERNELS | GLANCE_DEMANDS, &glance, error);
    *may_be = facts_of(fatbin)->demanding >> index & 1;
    fatinspect_glance_release(&glance);
    return ok;
}

/* LTO-IR is the same source as the images beside it; other kinds may be anything. */
static bool may_hide_kernels(const fatinspect_fatbin *fatbin)
{
    bool any_readable = fatinspect_next_cheapest(fatbin, NULL) != NULL;
    for (size_t i = 0; i < fatbin->image_count; i++)
        if (!fatinspect_image_is_readable(&fatbin->images[i]) &&
            (!any_readable || fatbin->images[i].target.kind != FATINSPECT_KIND_LTO_IR))
            return true;
    return fatbin->image_count > MOST_SIBLINGS;
}

static bool had_kernels_before_slimming(const fatinspect_fatbin *fatbin)
{
    const uint8_t *row = slim_row_of(fatbin);
    return row ? *row & HAD_KERNELS : fatbin->file->slim_mark && !fatbin->image_count;
}

bool fatinspect_fatbin_has_kernels(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   bool *has_kernels, fatinspect_error **error)
{
    struct fatbin_facts *facts = facts_of(fatbin);
    if (!(facts->flags & LOOKED_FOR_KERNELS)) {
        struct glance glance = {0};
        struct code codeless = {0};
        bool ok = fatinspect_add_codeless_kernels(fatbin, &codeless, error);
        bool any = codeless.kernels.count || may_hide_kernels(fatbin) ||
                   had_kernels_before_slimming(fatbin);
        fatinspect_code_release(&codeless);
        for (const fatinspect_image *image = NULL;
             ok && !any && (image = fatinspect_next_cheapest(fatbin, image));) {
            if ((any = image->has_known_kernels && !image->is_for_optix))
                break;
            ok = fatinspect_image_glance(image, decoder, GLANCE_KERNELS, &glance, error);
            any = !glance.sound || (glance.front.kernels.count && !image->is_for_optix);
        }
        fatinspect_glance_release(&glance);
        if (!ok)
            return false;
        facts->flags |= LOOKED_FOR_KERNELS | (any ? HAS_KERNELS : 0U);
    }
    *has_kernels = facts->flags & HAS_KERNELS;
    return true;
}

static bool add_new_names(struct code *code, const struct glance *glance,
                          const fatinspect_image *image, fatinspect_error **error)
{
    const fatinspect_file *file = image->fatbin->file;
    size_t sorted = code->kernels.count;
    fatinspect_error *cause = NULL;
    FOR_EACH (name, glance->front.kernels) {
        if (sorted && bsearch(name, code->kernels.items, sorted, sizeof(fatinspect_kernel),
                              fatinspect_compare_strings))
            continue;
        if (!fatinspect_code_add_kernel(code, (struct bytes){(const uint8_t *)*name, strlen(*name)},
                                        &file->options, &cause))
            return fatinspect_image_failed(image, cause, error);
    }
    fatinspect_code_sort(code);
    return fatinspect_file_may_keep(file, code->arena.total, error);
}

bool fatinspect_fatbin_name_kernels(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                    struct code *code, fatinspect_error **error)
{
    struct comparison comparison = {.all_alike = true};
    struct glance glance = {0};
    bool ok =
        fatbin->image_count < 2 || fatinspect_fatbin_compare(fatbin, decoder, &comparison, error);
    for (size_t i = 0; ok && i < compared_count(fatbin) && !(comparison.all_alike && glance.sound);
         i++)
        if (is_compared(fatbin, comparison, i))
            ok = fatinspect_image_glance(&fatbin->images[i], decoder, GLANCE_KERNELS, &glance,
                                         error) &&
                 add_new_names(code, &glance, &fatbin->images[i], error);
    fatinspect_glance_release(&glance);
    return ok && fatinspect_removed_add_kernels(fatbin, code, error);
}

bool fatinspect_fatbin_is_relocatable(const fatinspect_fatbin *fatbin, bool *relocatable,
                                      fatinspect_error **error)
{
    /* A device link puts out cubins, so a fatbin with none was its input. */
    *relocatable = true;
    for (size_t i = 0; i < fatbin->image_count; i++) {
        if (fatbin->images[i].target.kind != FATINSPECT_KIND_CUBIN)
            continue;
        struct decoder decoder = {0};
        struct glance glance = {0};
        bool ok = fatinspect_image_glance(&fatbin->images[i], &decoder, 0, &glance, error);
        *relocatable = glance.code.relocatable;
        fatinspect_glance_release(&glance);
        fatinspect_decoder_release(&decoder);
        return ok;
    }
    return true;
}
