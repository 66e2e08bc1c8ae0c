#include "core/kernel/traits.h"

#include "core/base/options.h"
#include "core/base/pool.h"
#include "core/image/instructions.h"
#include "core/image/name.h"
#include "core/image/source_name.h"
#include "core/index/glance.h"
#include "core/index/known_libraries.h"
#include "core/index/own_code.h"
#include "core/index/removed.h"
#include "core/index/source_names.h"
#include "core/kernel/bundle.h"
#include "core/kernel/label.h"

#include <stdlib.h>

static void note_families(struct traits *traits, const char **families, struct bytes stem)
{
    const struct known_library *library = fatinspect_library_of_stem(stem);
    traits->is_foreign = library && library->files;
    traits->resembles = fatinspect_library_with_kernels_like((const char *)stem.data);
    const char *scope_end = strstr((const char *)stem.data, "::");
    if (scope_end)
        traits->scope = fatinspect_hash(stem.data, (size_t)(scope_end - (const char *)stem.data));

    qsort(families, traits->kernel_count, sizeof *families, fatinspect_compare_strings);
    for (size_t i = 0; i < traits->kernel_count; i++) {
        if (i && equal(families[i], families[i - 1]))
            continue;
        traits->hashes[traits->kernel_count + traits->family_count++] =
            fatinspect_hash_without_variant(families[i]);
        traits->is_essential |= fatinspect_is_essential_kernel(families[i]);
    }
}

static bool note_kernels(struct traits *traits, const struct glance *glance, struct arena *arena,
                         fatinspect_error **error)
{
    const char **families =
        fatinspect_arena_alloc(arena, glance->front.kernels.count + 1, sizeof(char *), error);
    size_t named_count = 0;
    size_t signed_count = 0;
    FOR_EACH (name, glance->front.kernels) {
        const char *family = fatinspect_name_family(*name, arena, error);
        const char *stable = fatinspect_name_stable(*name, arena, error);
        if (!families || !family || !stable)
            return false;
        if (fatinspect_is_empty_by_design(family))
            continue;
        families[traits->kernel_count] = family;
        traits->hashes[traits->kernel_count++] = fatinspect_hash(stable, strlen(stable));
        struct arch_range named = fatinspect_named_archs(stable);
        if (named.first && (!named_count++ || named.first < traits->named.first))
            traits->named = named;
        signed_count += fatinspect_has_library_signature(stable);
        if (!*traits->source.s)
            traits->source = fatinspect_source_in_kernel_name(*name);
    }
    traits->has_signature = 2 * signed_count > traits->kernel_count;
    if (2 * named_count < traits->kernel_count)
        traits->named = (struct arch_range){0};
    struct bytes stem = {0};
    if (!families || !traits->kernel_count)
        return families != NULL;
    if (!fatinspect_main_stem(families, traits->kernel_count, &stem, error))
        return false;
    note_families(traits, families, stem);
    return true;
}

static struct traits *read_traits(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                  fatinspect_error **error)
{
    struct glance glance = {0};
    struct arena arena = {0};
    bool ok = true;
    const fatinspect_image *image = NULL;
    for (size_t tried = 0; ok && !glance.front.kernels.count && tried < MOST_SIBLINGS &&
                           (image = fatinspect_next_cheapest(fatbin, image));
         tried++)
        ok = fatinspect_image_glance(image, decoder, GLANCE_KERNELS, &glance, error);
    struct code removed = {0};
    ok = ok &&
         (glance.front.kernels.count || fatinspect_removed_add_kernels(fatbin, &removed, error));
    FOR_EACH (kernel, removed.kernels)
        ok = ok && PUSH(glance.front.kernels, kernel->name, error);
    size_t count = glance.front.kernels.count;
    struct traits *traits =
        ok ? allocated(calloc(1, sizeof *traits + 2 * count * sizeof(uint64_t)), error) : NULL;
    if (traits && note_kernels(traits, &glance, &arena, error)) {
        traits->is_known = count > 0;
    } else {
        free(traits);
        traits = NULL;
    }
    fatinspect_arena_release(&arena);
    fatinspect_code_release(&removed);
    fatinspect_glance_release(&glance);
    return traits;
}

const struct traits *fatinspect_fatbin_traits(const fatinspect_fatbin *fatbin,
                                              struct decoder *decoder, fatinspect_error **error)
{
    struct traits *kept = facts_of(fatbin)->traits;
    struct traits *found = kept ? kept : read_traits(fatbin, decoder, error);
    if (kept || !found || atomic_compare_exchange_strong(&facts_of(fatbin)->traits, &kept, found))
        return found;
    free(found); /* another thread was first */
    return kept;
}

static void *read_one(void *fatbins, void *decoder, size_t index, fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = ((const fatinspect_fatbin **)fatbins)[index];
    return fatinspect_fatbin_traits(fatbin, decoder, error) ? fatbins : NULL;
}

bool fatinspect_file_read_traits(const fatinspect_file *file, unsigned roles, bool with_borrowed,
                                 fatinspect_error **error)
{
    ARRAY(const fatinspect_fatbin *) unread = {0};
    bool ok = true;
    FOR_EACH (fatbin, file->fatbins)
        if (ok && (roles >> fatbin->role & 1) && !facts_of(fatbin)->traits &&
            (with_borrowed || !is_borrowed(fatbin)))
            ok = PUSH(unread, fatbin, error);
    struct progress progress = PROGRESS(&file->options, "reading names", 0);
    struct pool_job job = {
        .count = unread.count,
        .context = unread.items,
        .work = read_one,
        .scratch_size = sizeof(struct decoder),
        .release_scratch = fatinspect_decoder_release,
        .backlog = unread.count,
        .progress = &progress,
    };
    ok = ok && (!unread.count || fatinspect_pool_run(&job, error));
    free(unread.items);
    return ok;
}

/* A cubin is quicker to read than PTX, and has lost the code that no kernel reaches. */
static const fatinspect_image *oldest_image(const fatinspect_fatbin *fatbin)
{
    const fatinspect_image *oldest = NULL;
    for (size_t i = 0; i < fatbin->image_count; i++) {
        const fatinspect_image *image = &fatbin->images[i];
        if (fatinspect_image_is_readable(image) &&
            (!oldest || image->target.arch < oldest->target.arch ||
             (image->target.arch == oldest->target.arch &&
              image->target.kind == FATINSPECT_KIND_CUBIN)))
            oldest = image;
    }
    return oldest;
}

static int compare_newest_first(const void *a, const void *b)
{
    return ORDER(*(const unsigned *)b, *(const unsigned *)a);
}

static bool read_needed_arch(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                             unsigned *arch, fatinspect_error **error)
{
    const fatinspect_image *image = oldest_image(fatbin);
    struct code code = {0};
    ARRAY(unsigned) archs = {0};
    bool sound;
    bool ok = !image || fatinspect_image_try_parse(image, decoder, &code, &sound, error);
    FOR_EACH (kernel, code.kernels)
        if (ok && !fatinspect_is_empty_by_design(kernel->family))
            ok = PUSH(archs, fatinspect_kernel_oldest_arch(kernel, code.target), error);
    SORT(archs, compare_newest_first);
    *arch = archs.count ? archs.items[(archs.count - 1) / 2] : 0;
    free(archs.items);
    fatinspect_code_release(&code);
    return ok;
}

bool fatinspect_fatbin_needed_arch(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   unsigned *arch, fatinspect_error **error)
{
    unsigned kept = facts_of(fatbin)->needed_arch;
    *arch = kept - 1;
    if (!kept && !read_needed_arch(fatbin, decoder, arch, error))
        return false;
    facts_of(fatbin)->needed_arch = *arch + 1;
    return true;
}

bool fatinspect_fatbin_find_source(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   const char **name, fatinspect_error **error)
{
    if (!fatinspect_fatbin_stated_source(fatbin, name, error))
        return false;
    if (*name || fatbin->is_linked || !decoder)
        return true;
    const struct traits *traits = fatinspect_fatbin_traits(fatbin, decoder, error);
    *name = traits && *traits->source.s ? traits->source.s : NULL;
    return traits != NULL;
}

bool fatinspect_fatbin_source(const fatinspect_fatbin *fatbin, unsigned flags, const char **name,
                              fatinspect_error **error)
{
    struct decoder decoder = {0};
    bool ok = given(fatbin && name, error) &&
              fatinspect_flags_check(flags, FATINSPECT_QUICK, error) &&
              fatinspect_fatbin_find_source(fatbin, flags & FATINSPECT_QUICK ? NULL : &decoder,
                                            name, error);
    fatinspect_decoder_release(&decoder);
    return ok;
}
