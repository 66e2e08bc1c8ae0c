#include "core/kernel/signs.h"

#include "core/image/instructions.h"
#include "core/index/fatbin_kernels.h"
#include "core/kernel/bundle.h"

#include <limits.h>

struct arch_range fatinspect_fatbin_archs(const fatinspect_fatbin *fatbin)
{
    struct arch_range range = {UINT_MAX, 0};
    for (size_t i = 0; i < fatbin->image_count; i++) {
        range.first = MIN(range.first, fatbin->images[i].target.arch);
        range.last = MAX(range.last, fatbin->images[i].target.arch);
    }
    return range;
}

/* Plain code for the same arch, as nvcc -arch=sm_90a adds it, does not count against that. */
static bool has_only_specific_targets(const fatinspect_fatbin *fatbin)
{
    for (size_t i = 0; i < compared_count(fatbin); i++) {
        bool is_specific = false;
        for (size_t j = 0; j < compared_count(fatbin); j++)
            is_specific |= fatbin->images[j].target.suffix &&
                           fatbin->images[j].target.arch == fatbin->images[i].target.arch;
        if (!is_specific)
            return false;
    }
    return fatbin->image_count > 0;
}

/*
 * A name counts only where the targets bear it out. They must take in the GPUs that it names, and
 * end there if this one is newer: code named for sm_80 often serves later GPUs too. They may also
 * skip this GPU, if it `has_variant`: code of the same kind that runs, under another arch's name.
 */
static bool is_for_others(struct arch_range named, const fatinspect_fatbin *fatbin, unsigned gpu,
                          bool has_variant)
{
    if (!named.first || (gpu >= named.first && gpu <= named.last))
        return false;
    struct arch_range built = fatinspect_fatbin_archs(fatbin);
    bool takes_them_in = built.first / 10 <= named.last / 10 && built.last / 10 >= named.first / 10;
    bool starts_there = built.first / 10 >= named.first / 10;
    bool ends_there = built.last / 10 <= named.last / 10;
    return takes_them_in &&
           (gpu < built.first || (ends_there && (gpu > built.last || starts_there)) ||
            (has_variant && starts_there && gpu < built.last));
}

/* A folder counts only if it has no other name, as in "sm90/ops.so". */
static struct arch_range named_by_folder(const char *path)
{
    struct arch_range range = {0};
    const char *end = base_name(path);
    const char *start = end - (end > path);
    while (start > path && start[-1] != '/' && start[-1] != '!')
        start--;
    size_t length = fatinspect_arch_mention(start, start, &range);
    return length && start + length + 1 == end ? range : (struct arch_range){0};
}

static bool has_running_variant(const struct traits *traits, const char *source,
                                const struct census *census)
{
    bool all_run = traits->family_count > 0;
    for (size_t i = 0; i < traits->family_count; i++)
        all_run &= fatinspect_census_find(census, MARK_VARIANT,
                                          traits->hashes[traits->kernel_count + i]) != NULL;
    return all_run || (source && fatinspect_census_find(census, MARK_VARIANT,
                                                        fatinspect_hash_without_variant(source)));
}

/* The surest name for other GPUs that a fatbin goes by; all zero if there is none. */
static struct arch_range name_for_others(const fatinspect_fatbin *fatbin,
                                         const struct traits *traits, const char *source,
                                         const struct census *census)
{
    bool has_variant = has_running_variant(traits, source, census);
    const fatinspect_file *file = fatbin->file;
    const struct arch_range names[] = {traits->named, fatinspect_named_archs(source ? source : ""),
                                       fatinspect_named_archs(base_name(file->inner_path)),
                                       named_by_folder(file->path)};
    struct arch_range surest = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_for_others(names[i], fatbin, census->device.arch, has_variant) &&
            (!surest.first || surest.is_word))
            surest = names[i];
    return surest;
}

static bool serves_an_arch_of(const fatinspect_fatbin *a, const fatinspect_fatbin *b)
{
    for (size_t i = 0; i < compared_count(a); i++)
        for (size_t j = 0; j < compared_count(b); j++)
            if (fatinspect_target_fit(a->images[i].target, b->images[j].target.arch, 0) == FIT_YES)
                return true;
    return false;
}

/*
 * Registered copies for the same GPUs are no alternatives: two sources just use one template.
 * Embedded code is no alternative to registered code either; but the host code can take any copy
 * for it.
 */
bool fatinspect_has_stand_ins(const fatinspect_fatbin *fatbin, const struct traits *traits,
                              const struct census *census)
{
    for (size_t i = 0; i < traits->kernel_count; i++) {
        const struct mark *twin = fatinspect_census_find(
            census, MARK_KERNEL, fatinspect_kernel_key(fatbin->file, traits->hashes[i]));
        if (!twin || (fatbin->role != FATINSPECT_ROLE_EMBEDDED &&
                      (twin->fatbin->role == FATINSPECT_ROLE_EMBEDDED ||
                       serves_an_arch_of(twin->fatbin, fatbin))))
            return false;
    }
    return traits->kernel_count > 0;
}

static fatinspect_evidence plain_sign(const fatinspect_fatbin *fatbin, const struct traits *traits,
                                      const struct census *census)
{
    if (traits->is_known && !traits->kernel_count)
        return FATINSPECT_EVIDENCE_NO_KERNELS;
    if ((traits->has_signature || traits->resembles) &&
        fatinspect_census_find(census, MARK_STATIC, (uintptr_t)fatbin->file))
        return FATINSPECT_EVIDENCE_NVIDIA_LIBRARY;
    /* The host code must pick an embedded cubin by GPU, so it knows that an older GPU has none. */
    bool is_picked = fatbin->image_count == 1 &&
                     fatbin->images->target.kind == FATINSPECT_KIND_CUBIN &&
                     fatbin->images->target.arch > census->device.arch;
    if (fatbin->role == FATINSPECT_ROLE_EMBEDDED &&
        (is_picked || (traits->resembles && traits->resembles->is_optional)))
        return FATINSPECT_EVIDENCE_OPTIONAL_PART;
    return has_only_specific_targets(fatbin) ? FATINSPECT_EVIDENCE_SPECIFIC_TARGETS
                                             : FATINSPECT_EVIDENCE_NONE;
}

bool fatinspect_find_sign(const fatinspect_fatbin *fatbin, const struct traits *traits,
                          const struct census *census, struct decoder *decoder,
                          fatinspect_evidence *evidence, fatinspect_error **error)
{
    const char *source;
    if ((*evidence = plain_sign(fatbin, traits, census)))
        return true;
    if (!fatinspect_fatbin_source(fatbin, 0, &source, error))
        return false;
    unsigned gpu = census->device.arch;
    bool is_for_newer = gpu < fatinspect_fatbin_archs(fatbin).first;
    struct arch_range name = name_for_others(fatbin, traits, source, census);
    bool is_sure = name.first && (is_for_newer || !name.is_word);
    bool has_twins = !is_sure && fatinspect_has_stand_ins(fatbin, traits, census);
    unsigned needed = 0;
    if (!is_sure && !has_twins && (is_for_newer || name.first) &&
        !fatinspect_fatbin_needed_arch(fatbin, decoder, &needed, error))
        return false;
    /*
     * Against a ceiling, a mere word needs code that is tuned for a GPU: "turing_pattern" is not.
     */
    if (is_sure || (name.first && needed >= FIRST_WITH_TENSOR_CORES))
        *evidence = FATINSPECT_EVIDENCE_NAMED_FOR_OTHERS;
    else if (has_twins)
        *evidence = FATINSPECT_EVIDENCE_SAME_KERNELS;
    else if (is_for_newer && needed > gpu)
        *evidence = FATINSPECT_EVIDENCE_NEWER_INSTRUCTIONS;
    return true;
}
