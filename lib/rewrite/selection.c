#include "rewrite/selection.h"

#include "core/index/fatbin_kernels.h"
#include "core/verdict/answer.h"

#include <stdlib.h>

struct selecting {
    const struct rewrite_job *job;
    const fatinspect_file *file;
    struct selection *selection;
    struct arena *arena;
    /* By fatbin: it keeps one image in any case, for the names of its kernels. */
    bool *needs_witness;
    bool any_chosen;
    struct text faulty;            /* the GPUs on which it has a fault */
    const fatinspect_device *lost; /* one whose code an earlier slimming removed */
};

static void keep(struct selection *selection, const fatinspect_image *image)
{
    if (image)
        selection->keeps[image_number(image)] = true;
}

static void keep_whole(struct selection *selection, const fatinspect_fatbin *fatbin)
{
    for (size_t i = 0; i < fatbin->image_count; i++)
        keep(selection, &fatbin->images[i]);
}

static size_t count_kept(const struct selection *selection, const fatinspect_fatbin *fatbin)
{
    size_t count = 0;
    for (size_t i = 0; i < fatbin->image_count; i++)
        count += selection->keeps[image_number(&fatbin->images[i])];
    return count;
}

/* What the driver, or a linker that is still to run, might take instead of the chosen image. */
static bool may_be_taken(const fatinspect_image *image, const fatinspect_image *chosen,
                         const fatinspect_device *device)
{
    struct target target = image->target;
    if (target.kind == FATINSPECT_KIND_LTO_IR)
        return target.arch <= device->arch;
    if (target.kind != FATINSPECT_KIND_CUBIN && target.kind != FATINSPECT_KIND_PTX)
        return true;
    /* nvlink tells sm_90 from sm_90a. */
    bool is_for_linker =
        is_object(image->fatbin->file) && image->fatbin->role == FATINSPECT_ROLE_RELOCATABLE;
    bool has_own_cubin = chosen && chosen->target.kind == FATINSPECT_KIND_CUBIN &&
                         chosen->target.arch == device->arch;
    return (is_for_linker && chosen && target.kind == chosen->target.kind &&
            target.arch == chosen->target.arch) ||
           (!(has_own_cubin && target.arch < device->arch) &&
            fatinspect_target_fit(target, device->arch, device->driver.cuda) == FIT_UNSETTLED);
}

/* Where no driver is named, or it is not known what it reads, older and newer ones both count. */
static void keep_choice(struct selecting *selecting, const fatinspect_fatbin *fatbin,
                        const fatinspect_device *device)
{
    fatinspect_device older = *device;
    if (!device->driver.cuda || device->driver.cuda < CONCAT_DRIVER)
        older.driver = fatinspect_driver_of_cuda(LAST_PLAIN_DRIVER);
    const fatinspect_image *chosen = fatinspect_choose((struct question){fatbin, device}).image;
    keep(selecting->selection, chosen);
    if (chosen && chosen->concat_offset)
        keep(selecting->selection, fatinspect_choose((struct question){fatbin, &older}).image);
    selecting->any_chosen |= chosen != NULL;
    for (size_t i = 0; i < fatbin->image_count; i++)
        if (may_be_taken(&fatbin->images[i], chosen, device))
            keep(selecting->selection, &fatbin->images[i]);
}

static bool may_link_again(const struct load_plan *plan, const struct link_input *input)
{
    for (size_t i = input->first_link; i <= input->last_link; i++)
        if (plan->outcomes[i].use != USES_LINKED_IMAGE)
            return true;
    return false;
}

static void select_for(struct selecting *selecting, const fatinspect_device *device,
                       const fatinspect_answer *answer)
{
    const struct load_plan *plan = answer->whole->plan;
    struct slim_mark *mark = &selecting->selection->mark;
    size_t column = mark_column(mark, device->arch);
    if (answer->intent == FATINSPECT_INTENT_FAULT)
        fatinspect_text_join(&selecting->faulty, ", ", "%s", device->target.s);
    for (size_t i = 0; i < selecting->file->fatbins.count; i++) {
        const fatinspect_answer *part = &answer->whole->fatbins[i];
        const fatinspect_fatbin *fatbin = &selecting->file->fatbins.items[i];
        const struct link_input *input = place_of_fatbin(plan->links, fatbin).input;
        bool is_loaded = !input || may_link_again(plan, input);
        if (is_loaded && fatbin->role != FATINSPECT_ROLE_EMBEDDED)
            keep_choice(selecting, fatbin, answer->device);
        selecting->needs_witness[i] |= input && (is_loaded || part->link_part == LINK_COUNTS);
        if (part->intent && (part->blockers & LACK_OF_CODE))
            mark_row(mark, i)[1 + column] = (uint8_t)(1 + part->evidence);
        if (part->evidence == FATINSPECT_EVIDENCE_SLIMMED)
            selecting->lost = device;
    }
}

/* Returns whether there was any. */
static bool keep_newest_ptx(struct selection *selection, const fatinspect_fatbin *fatbin)
{
    const fatinspect_image *newest = NULL;
    for (const fatinspect_image *image = fatbin->images;
         image && image < fatbin->images + fatbin->image_count; image++) {
        if (image->target.kind != FATINSPECT_KIND_PTX || image->target.suffix == 'a')
            continue;
        if (image->target.suffix)
            keep(selection, image); /* it serves the later GPUs of its family */
        else if (!newest || image->target.arch > newest->target.arch)
            newest = image;
    }
    keep(selection, newest);
    return newest != NULL;
}

/* Images that were compressed together stay together. */
static void keep_concatenated(struct selection *selection, const fatinspect_fatbin *fatbin)
{
    for (size_t start = 0, end = 0; start < fatbin->image_count; start = end) {
        bool any = false;
        for (; end < fatbin->image_count &&
               fatbin->images[end].entry.offset == fatbin->images[start].entry.offset;
             end++)
            any |= selection->keeps[image_number(&fatbin->images[end])];
        for (size_t i = start; any && i < end; i++)
            keep(selection, &fatbin->images[i]);
    }
}

static void keep_the_rest(struct selecting *selecting)
{
    struct selection *selection = selecting->selection;
    const fatinspect_file *file = selecting->file;
    bool may_link_later = false;
    FOR_EACH (fatbin, file->fatbins)
        if ((selecting->job->flags & FATINSPECT_SLIM_KEEP_PTX) &&
            keep_newest_ptx(selection, fatbin))
            may_link_later |= fatbin->role == FATINSPECT_ROLE_RELOCATABLE && !is_object(file);
    FOR_EACH (fatbin, file->fatbins) {
        bool is_empty = !count_kept(selection, fatbin);
        /* A file of bare fatbins has no place for a mark that would explain an empty one. */
        if (fatbin->role == FATINSPECT_ROLE_EMBEDDED || fatbin->bare ||
            !selecting->job->device_count || (is_empty && !file->machine))
            keep_whole(selection, fatbin);
        else if (is_empty && (selecting->needs_witness[fatinspect_fatbin_index(fatbin)] ||
                              (may_link_later && fatbin->role == FATINSPECT_ROLE_RELOCATABLE)))
            keep(selection, fatinspect_next_cheapest(fatbin, NULL));
    }
}

static int compare_archs(const void *a, const void *b)
{
    return ORDER(*(const unsigned *)a, *(const unsigned *)b);
}

static bool start_mark(struct selecting *selecting, fatinspect_error **error)
{
    struct slim_mark *mark = &selecting->selection->mark;
    mark->fatbin_count = selecting->file->fatbins.count;
    mark->is_of_object = is_object(selecting->file);
    mark->lacks_lists = selecting->file->slim_mark && selecting->file->slim_mark->lacks_lists;
    for (size_t i = 0; i < selecting->job->device_count; i++) {
        unsigned arch = selecting->job->devices[i]->arch;
        if (mark_column(mark, arch) == MOST_SLIM_GPUS)
            return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "too many kinds of GPU");
        if (mark_column(mark, arch) == mark->arch_count)
            mark->archs[mark->arch_count++] = arch;
    }
    qsort(mark->archs, mark->arch_count, sizeof *mark->archs, compare_archs);
    mark->rows =
        fatinspect_arena_alloc(selecting->arena, mark->fatbin_count, 1 + mark->arch_count, error);
    return mark->rows != NULL;
}

static bool finish_mark(struct selecting *selecting, fatinspect_error **error)
{
    struct slim_mark *mark = &selecting->selection->mark;
    struct decoder decoder = {0};
    bool ok = true;
    bool any_goes = false;
    FOR_EACH (fatbin, selecting->file->fatbins) {
        bool loses = count_kept(selecting->selection, fatbin) < fatbin->image_count;
        bool has_kernels = false;
        any_goes |= loses;
        if (!loses && fatbin->image_count && !has_lost_images(fatbin))
            continue;
        ok = ok && fatinspect_fatbin_has_kernels(fatbin, &decoder, &has_kernels, error);
        *mark_row(mark, fatinspect_fatbin_index(fatbin)) =
            (loses || has_lost_images(fatbin) ? LOST_IMAGES : 0) | (has_kernels ? HAD_KERNELS : 0);
    }
    fatinspect_decoder_release(&decoder);
    mark->rows = any_goes ? mark->rows : NULL;
    return ok;
}

static bool has_own_code(const fatinspect_file *file)
{
    FOR_EACH (fatbin, file->fatbins)
        if (fatbin->role != FATINSPECT_ROLE_EMBEDDED && !fatbin->bare && fatbin->image_count)
            return true;
    return false;
}

/* A wrong name for a GPU must not cost a file all its code. */
static bool check_use(const struct selecting *selecting, fatinspect_error **error)
{
    const char *faulty = selecting->faulty.data;
    const fatinspect_file *file = selecting->file;
    if (!has_own_code(file) || !selecting->job->device_count)
        return true;
    if (selecting->lost)
        return REFUSE(
            error,
            "it was already slimmed for %s, and lacks code for %s; start again from the original",
            file->slim_mark->gpus, selecting->lost->target.s);
    if (!*faulty)
        return true;
    if (!selecting->any_chosen)
        return REFUSE(error, "it has no code for %s, so nothing would be left", faulty);
    selecting->selection->faulty_gpus = fatinspect_arena_copy(selecting->arena, faulty, error);
    return selecting->selection->faulty_gpus != NULL;
}

bool fatinspect_select_images(struct rewrite_job *job, const fatinspect_file *file,
                              struct selection *selection, struct arena *arena,
                              fatinspect_error **error)
{
    char faulty[256];
    struct selecting selecting = {job, file, selection, arena,
                                  .faulty = text_in(faulty, sizeof faulty)};
    selecting.needs_witness = fatinspect_arena_alloc(arena, file->fatbins.count, 1, error);
    if (!selecting.needs_witness || !start_mark(&selecting, error))
        return false;
    for (size_t i = 0; has_own_code(file) && i < job->device_count; i++) {
        fatinspect_answer *answer =
            fatinspect_file_answer(file, job->devices[i], FATINSPECT_QUICK, error);
        if (!answer)
            return false;
        select_for(&selecting, job->devices[i], answer);
        fatinspect_answer_free(answer);
    }
    keep_the_rest(&selecting);
    if (job->device_count && (!file->machine || is_object(file)) &&
        !fatinspect_keep_witnesses(job, file, selection, error))
        return false;
    FOR_EACH (fatbin, file->fatbins)
        keep_concatenated(selection, fatbin);
    return check_use(&selecting, error) && finish_mark(&selecting, error);
}

void fatinspect_keep_device_links(const fatinspect_file *file, struct selection *selection)
{
    bool any_goes = false;
    FOR_EACH (fatbin, file->fatbins) {
        if (count_kept(selection, fatbin) == fatbin->image_count)
            continue;
        if (fatbin->role != FATINSPECT_ROLE_RELOCATABLE && !fatbin->is_linked) {
            any_goes = true;
            continue;
        }
        keep_whole(selection, fatbin);
        selection->keeps_links = true;
        if (!has_lost_images(fatbin))
            *mark_row(&selection->mark, fatinspect_fatbin_index(fatbin)) = 0;
    }
    selection->mark.rows = any_goes ? selection->mark.rows : NULL;
}
