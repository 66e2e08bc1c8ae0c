#include "rewrite/proof.h"

#include "core/verdict/answer.h"

#include <stdlib.h>

/* What an image of the new file stands for: one of these. */
struct origin {
    const fatinspect_image *image;
    const struct addition *addition;
};

struct proof {
    const fatinspect_file *old, *made;
    struct origin *origins; /* by image of the new file; NULL if they do not match */
    struct progress progress;
};

static bool has_same_header(const fatinspect_image *old, const fatinspect_image *now)
{
    return now->size == old->size && !fatinspect_target_order(now->target, old->target) &&
           now->major == old->major && now->minor == old->minor &&
           !((now->flags ^ old->flags) & ~(uint64_t)(FLAG_LZ4 | FLAG_ZSTD));
}

/* The images that were to stay must be there in their order, and then those that were added. */
static bool pair_fatbin(struct proof *proof, const struct selection *selection,
                        const fatinspect_fatbin *old)
{
    size_t index = fatinspect_fatbin_index(old);
    const fatinspect_fatbin *now = &proof->made->fatbins.items[selection->places[index]];
    struct origin *origins = proof->origins + now->first_image;
    size_t count = 0;
    for (size_t i = 0; i < old->image_count; i++) {
        if (!selection->keeps[old->first_image + i])
            continue;
        if (count == now->image_count || !has_same_header(&old->images[i], &now->images[count]))
            return false;
        origins[count++].image = &old->images[i];
    }
    FOR_EACH_ADDITION (addition, selection, old) {
        if (count == now->image_count ||
            fatinspect_target_order(addition->entry.target, now->images[count].target))
            return false;
        origins[count++].addition = addition;
    }
    return count == now->image_count && now->role == old->role;
}

static bool pair_images(struct proof *proof, const struct selection *selection,
                        fatinspect_error **error)
{
    bool match = !proof->made->error && proof->made->fatbins.count == proof->old->fatbins.count;
    proof->origins = calloc(proof->made->list.images.count + 1, sizeof *proof->origins);
    if (!proof->origins)
        return allocated(NULL, error);
    FOR_EACH (old, proof->old->fatbins)
        match = match && pair_fatbin(proof, selection, old);
    if (!match) {
        free(proof->origins);
        proof->origins = NULL;
    }
    return true;
}

static bool are_same_answers(const struct proof *proof, const fatinspect_answer *old,
                             const fatinspect_answer *now)
{
    bool same = old->verdict == now->verdict;
    for (size_t i = 0; same && i < proof->old->fatbins.count; i++) {
        const fatinspect_answer *before = &old->whole->fatbins[i];
        const fatinspect_answer *after = &now->whole->fatbins[i];
        bool is_idle = before->link_part == LINK_REPEATS && after->link_part == LINK_REPEATS;
        same = before->image ==
                   (after->image ? proof->origins[image_number(after->image)].image : NULL) &&
               (is_idle ||
                (before->verdict == after->verdict && before->link_part == after->link_part));
    }
    const struct load_plan *plans[] = {old->whole->plan, now->whole->plan};
    same &= plans[0]->links->links.count == plans[1]->links->links.count;
    for (size_t i = 0; same && i < plans[0]->links->links.count; i++)
        same = plans[0]->outcomes[i].use == plans[1]->outcomes[i].use &&
               plans[0]->outcomes[i].lost.count == plans[1]->outcomes[i].lost.count;
    return same;
}

static bool compare_on_each_device(const struct rewrite_job *job, const struct proof *proof,
                                   bool *are_same, fatinspect_error **error)
{
    bool ok = true;
    *are_same = proof->origins != NULL;
    for (size_t i = 0; ok && *are_same && i < job->device_count; i++) {
        const fatinspect_device *device = job->devices[i];
        fatinspect_answer *old =
            fatinspect_file_verdict(proof->old, device, FATINSPECT_QUICK, error);
        fatinspect_answer *now =
            old ? fatinspect_file_verdict(proof->made, device, FATINSPECT_QUICK, error) : NULL;
        ok = now != NULL;
        *are_same = ok && are_same_answers(proof, old, now);
        fatinspect_answer_free(old);
        fatinspect_answer_free(now);
    }
    return ok;
}

bool fatinspect_compare_verdicts(const struct rewrite_job *job, const fatinspect_file *old,
                                 const fatinspect_file *made, const struct selection *selection,
                                 bool *are_same, fatinspect_error **error)
{
    struct proof proof = {old, made};
    bool ok = pair_images(&proof, selection, error) &&
              compare_on_each_device(job, &proof, are_same, error);
    free(proof.origins);
    return ok;
}

static bool is_stored_alike(const fatinspect_image *old, const fatinspect_image *now)
{
    return old->payload.compression == now->payload.compression;
}

/* Entries that are the same byte for byte need not be decoded. */
static void *compare_image(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    struct proof *proof = context;
    struct decoder *decoders = scratch;
    const fatinspect_image *old = proof->origins[index].image;
    const fatinspect_image *now = &proof->made->list.images.items[index];
    bool same = now->fatbin->role == FATINSPECT_ROLE_EMBEDDED; /* it is proved with its section */
    struct bytes before;
    struct bytes after;
    bool ok = true;
    if (!old) {
        ok = fatinspect_decode(decoders, &proof->made->source, now, &after, error);
        same = ok && checksum_of(after) == proof->origins[index].addition->checksum;
    } else if (!same && is_stored_alike(old, now)) {
        ok = fatinspect_compare_sources(
            source_part(&proof->old->source, old->entry.offset, old->entry.size),
            source_part(&proof->made->source, now->entry.offset, now->entry.size), NULL, NULL,
            &same, error);
    } else if (!same) {
        ok = fatinspect_decode(&decoders[0], &proof->old->source, old, &before, error) &&
             fatinspect_decode(&decoders[1], &proof->made->source, now, &after, error);
        same = ok && !bytes_order(before, after);
    }
    fatinspect_progress_add(&proof->progress, 1);
    return ok && (same || DISPROVED(error, "an image has changed")) ? proof : NULL;
}

static uint64_t weigh_image(void *context, size_t index)
{
    const struct proof *proof = context;
    const fatinspect_image *old = proof->origins[index].image;
    const fatinspect_image *now = &proof->made->list.images.items[index];
    if (!old)
        return bytes_to_decode(now);
    return is_stored_alike(old, now) ? 0 : 2 * bytes_to_decode(old);
}

static void release_decoders(void *scratch)
{
    struct decoder *decoders = scratch;
    fatinspect_decoder_release(&decoders[0]);
    fatinspect_decoder_release(&decoders[1]);
}

bool fatinspect_prove(const struct rewrite_job *job, const fatinspect_file *old,
                      const fatinspect_file *made, const struct selection *selection,
                      fatinspect_error **error)
{
    if (made->error)
        return DISPROVED(error, fatinspect_error_message(made->error));
    size_t count = made->list.images.count;
    struct proof proof = {old, made, .progress = PROGRESS(&job->options, "proving", count)};
    struct pool_job images = {
        .count = count,
        .context = &proof,
        .work = compare_image,
        .scratch_size = 2 * sizeof(struct decoder),
        .release_scratch = release_decoders,
        .backlog = count,
        .weigh = weigh_image,
        .progress = &proof.progress,
    };
    bool ok = pair_images(&proof, selection, error) &&
              (proof.origins || DISPROVED(error, "it does not contain the expected images")) &&
              job->method->keeps_promise(job, old, made, selection, error) &&
              fatinspect_pool_run(&images, error) &&
              (!old->machine || fatinspect_prove_host(old, made, selection, error));
    free(proof.origins);
    return ok;
}
