#include "core/index/own_code.h"

#include "core/image/name.h"
#include "core/index/glance.h"
#include "core/index/known_libraries.h"

static bool is_named_like_nvidia_code(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                      bool *is_like, fatinspect_error **error)
{
    const fatinspect_image *image = fatinspect_next_cheapest(fatbin, NULL);
    struct glance glance = {0};
    struct arena arena = {0};
    bool ok = !image || fatinspect_image_glance(image, decoder, GLANCE_KERNELS, &glance, error);
    const char *name = ok && glance.front.kernels.count ? *glance.front.kernels.items : "";
    const char *family = ok ? fatinspect_name_family(name, &arena, error) : NULL;
    *is_like = family && fatinspect_is_named_like_embedded_library(name, family);
    fatinspect_arena_release(&arena);
    fatinspect_glance_release(&glance);
    return family != NULL;
}

static bool is_linker_input(const fatinspect_fatbin *fatbin)
{
    for (size_t i = 0; i < fatbin->image_count; i++)
        if (fatbin->images[i].target.kind == FATINSPECT_KIND_LTO_IR)
            return true;
    return false;
}

/* Of two fatbins in a row: whether `outer` is more of a row of PTX and LTO-IR, as cuFFT has. */
static bool goes_on_with_ptx(const fatinspect_fatbin *outer, const fatinspect_fatbin *earlier)
{
    enum {
        MOST_PADDING = 1024
    };
    return outer->image_count == 1 && outer->images->target.kind != FATINSPECT_KIND_CUBIN &&
           earlier[1].offset - earlier->offset - earlier->size <= MOST_PADDING;
}

/*
 * For the fatbins of one section. A linker keeps the data of a static library together, so all
 * fatbins between two of NVIDIA's are NVIDIA's too, and need not be read.
 */
static bool mark_section(const fatinspect_fatbin *start, const fatinspect_fatbin *end,
                         struct decoder *decoder, fatinspect_error **error)
{
    const fatinspect_fatbin *first = start;
    const fatinspect_fatbin *last = end;
    bool is_like = fatinspect_nvidia_library(start->file);
    bool is_all = is_like;
    for (; !is_like && first < end; first += !is_like)
        if (!is_named_like_nvidia_code(first, decoder, &is_like, error))
            return false;
    for (is_like = is_all; !is_like && last > first; last -= !is_like)
        if (!is_named_like_nvidia_code(last - 1, decoder, &is_like, error))
            return false;
    while (first < last && first > start && goes_on_with_ptx(first - 1, first - 1))
        first--;
    while (first < last && last < end && goes_on_with_ptx(last, last - 1))
        last++;
    for (const fatinspect_fatbin *fatbin = start; fatbin < end; fatbin++)
        facts_of(fatbin)->is_borrowed =
            fatbin->role == FATINSPECT_ROLE_EMBEDDED &&
            ((fatbin >= first && fatbin < last) || is_linker_input(fatbin));
    return true;
}

bool fatinspect_find_borrowed_code(const fatinspect_file *file, struct decoder *decoder,
                                   fatinspect_error **error)
{
    const fatinspect_fatbin *all = file->fatbins.items;
    for (size_t start = 0, end = 0; !file->found->knows_borrowed && start < file->fatbins.count;
         start = end) {
        while (end < file->fatbins.count && all[end].section == all[start].section &&
               all[end].role == all[start].role)
            end++;
        if (all[start].role == FATINSPECT_ROLE_EMBEDDED &&
            !mark_section(all + start, all + end, decoder, error))
            return false;
    }
    file->found->knows_borrowed = true;
    return true;
}
