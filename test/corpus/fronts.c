/*
 * Compares the front of each cubin with a complete decode. Also compares the kernels of each
 * skipped PTX image with the kernels of its cubin.
 *
 * usage: fronts PATH...
 */
#include "core/index/fatbin_kernels.h"
#include "core/index/glance.h"

#include <stdio.h>

struct tally {
    size_t cubins, from_front, ptx, differing;
};

struct reader {
    struct decoder front_decoder, whole_decoder;
    struct glance glance;
    struct tally tally;
};

static bool same_kernels(const struct glance *glance, const struct code *code)
{
    bool same = glance->front.kernels.count == code->kernels.count;
    for (size_t i = 0; same && i < code->kernels.count; i++)
        same = equal(glance->front.kernels.items[i], code->kernels.items[i].name);
    return same;
}

static void differs(struct reader *reader, const fatinspect_image *image, const char *what)
{
    printf("%s: image %zu.%zu differs in its %s\n", image->fatbin->file->path,
           fatinspect_fatbin_index(image->fatbin), fatinspect_image_index(image), what);
    reader->tally.differing++;
}

/* Call it while the glance is that of `cubin`. */
static bool check_ptx(struct reader *reader, const fatinspect_image *cubin, uint64_t repeated,
                      fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = cubin->fatbin;
    for (size_t i = 0; i < compared_count(fatbin); i++) {
        const fatinspect_image *ptx = &fatbin->images[i];
        struct code code;
        if (!(repeated >> i & 1) || ptx->target.arch != cubin->target.arch ||
            ptx->target.suffix != cubin->target.suffix)
            continue;
        if (!fatinspect_image_parse(ptx, &reader->whole_decoder, &code, error))
            return false;
        reader->tally.ptx++;
        if (!same_kernels(&reader->glance, &code))
            differs(reader, ptx, "kernels");
        fatinspect_code_release(&code);
    }
    return true;
}

static bool check_cubin(struct reader *reader, const fatinspect_image *image,
                        fatinspect_error **error)
{
    struct glance *glance = &reader->glance;
    struct code code;
    if (!fatinspect_image_glance(image, &reader->front_decoder, GLANCE_KERNELS | GLANCE_NOTES,
                                 glance, error) ||
        !fatinspect_image_parse(image, &reader->whole_decoder, &code, error))
        return false;
    reader->tally.cubins++;
    reader->tally.from_front += reader->front_decoder.front.image == image;
    if (!same_kernels(glance, &code))
        differs(reader, image, "kernels");
    if (glance->code.toolkit != code.toolkit || glance->code.source_arch != code.source_arch ||
        (image->knows_toolkit && code.toolkit && image->least_toolkit != code.toolkit))
        differs(reader, image, "toolkit or source arch");
    fatinspect_code_release(&code);
    return true;
}

static bool check_fatbin(struct reader *reader, const fatinspect_fatbin *fatbin,
                         fatinspect_error **error)
{
    struct comparison comparison;
    bool ok = fatinspect_fatbin_compare(fatbin, &reader->front_decoder, &comparison, error);
    for (size_t i = 0; ok && i < fatbin->image_count; i++) {
        const fatinspect_image *image = &fatbin->images[i];
        if (image->target.kind == FATINSPECT_KIND_CUBIN && fatinspect_image_is_readable(image))
            ok = check_cubin(reader, image, error) &&
                 check_ptx(reader, image, comparison.repeated_ptx, error);
    }
    return ok;
}

static bool check_file(const fatinspect_file *file, struct tally *tally, fatinspect_error **error)
{
    struct reader reader = {.tally = *tally};
    bool ok = true;
    FOR_EACH (fatbin, file->fatbins)
        ok = ok && check_fatbin(&reader, fatbin, error);
    *tally = reader.tally;
    fatinspect_glance_release(&reader.glance);
    fatinspect_decoder_release(&reader.front_decoder);
    fatinspect_decoder_release(&reader.whole_decoder);
    return ok;
}

int main(int argc, char **argv)
{
    fatinspect_error *error = NULL;
    struct tally tally = {0};
    fatinspect_scan *scan = fatinspect_scan_new(NULL, &error);
    bool ok =
        fatinspect_scan_add_paths(scan, (const char *const *)argv + 1, (size_t)argc - 1, &error);
    for (size_t i = 0; ok && i < fatinspect_scan_file_count(scan); i++)
        ok = check_file(fatinspect_scan_file(scan, i), &tally, &error);
    printf("%zu cubins, %zu of them from their front; %zu PTX images; %zu differ\n", tally.cubins,
           tally.from_front, tally.ptx, tally.differing);
    if (error)
        fprintf(stderr, "%s\n", fatinspect_error_message(error));
    fatinspect_error_free(error);
    fatinspect_scan_free(scan);
    return !ok || tally.differing || !tally.cubins;
}
