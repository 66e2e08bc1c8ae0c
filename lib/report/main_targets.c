/*
 * Finds the main targets of a file: the targets that most of its kernels have. Libraries that are
 * linked into the file may have other targets.
 */
#include "core/index/device_link.h"
#include "core/index/known_libraries.h"
#include "core/index/target_set.h"
#include "core/kernel/traits.h"
#include "core/verdict/answer.h"

struct vote {
    struct target_set targets;
    uint64_t kernels[COUNT_OF(((struct target_set *)NULL)->items)]; /* by target */
    uint64_t total;
};

static struct target_set targets_of(const fatinspect_fatbin *fatbin,
                                    const struct device_links *links)
{
    struct target_set set = {0};
    fatinspect_target_set_add_fatbin(&set, fatbin);
    const struct device_link *link = place_of_fatbin(links, fatbin).output_of;
    if (link)
        fatinspect_link_add_ptx(link, &set);
    return set;
}

static bool are_all_alike(const fatinspect_file *file)
{
    uint64_t first = fatinspect_targets_hash(file->fatbins.items);
    FOR_EACH (fatbin, file->fatbins)
        if (fatinspect_targets_hash(fatbin) != first)
            return false;
    return true;
}

static bool count_votes(const fatinspect_file *file, struct vote *vote, fatinspect_error **error)
{
    const struct device_links *links = fatinspect_file_links(file, error);
    if (!links || !fatinspect_file_read_traits(file, own_roles(file), false, error))
        return false;
    FOR_EACH (fatbin, file->fatbins) {
        if (!(own_roles(file) >> fatbin->role & 1))
            continue;
        const struct traits *traits = fatinspect_fatbin_traits(fatbin, NULL, error);
        size_t kernels = traits->is_foreign ? 0 : traits->kernel_count;
        struct target_set its = targets_of(fatbin, links);
        vote->total += kernels;
        for (size_t i = 0; i < vote->targets.count; i++)
            vote->kernels[i] +=
                fatinspect_target_set_has(&its, vote->targets.items[i]) ? kernels : 0;
    }
    return true;
}

bool fatinspect_file_main_targets(const fatinspect_file *file, char *buffer, size_t size,
                                  fatinspect_error **error)
{
    struct text text = text_in(buffer, size);
    if (!given(file, error))
        return false;
    struct vote vote = {fatinspect_targets_of_file(file, ~0U)};
    /* NVIDIA's libraries have other kernels for each GPU, so no majority speaks for them. */
    bool is_mixed = file->fatbins.count && !are_all_alike(file) && !fatinspect_nvidia_library(file);
    if (is_mixed && !count_votes(file, &vote, error))
        return false;
    bool any_common = false;
    for (size_t i = 0; i < vote.targets.count; i++)
        any_common |= 2 * vote.kernels[i] > vote.total;
    for (size_t i = 0; i < vote.targets.count; i++)
        if (!any_common || 2 * vote.kernels[i] > vote.total)
            fatinspect_text_join(&text, " ", "%s", fatinspect_target_text(vote.targets.items[i]).s);
    return true;
}
