#include "rewrite/proof.h"

#include "core/verdict/answer.h"

#include <stdlib.h>

struct proof {
    const fatinspect_file *old, *slimmed;
    /* By image of the slimmed file; NULL if they do not match. */
    const fatinspect_image **originals;
    struct progress progress;
};

/* The images that were to stay must be there, in their fatbins and in their order. */
static bool pair_images(struct proof *proof, const struct selection *selection,
                        fatinspect_error **error)
{
    const fatinspect_file *slimmed = proof->slimmed;
    size_t count = 0;
    bool match = !slimmed->error && slimmed->fatbins.count == proof->old->fatbins.count;
    proof->originals = calloc(slimmed->list.images.count + 1, sizeof(fatinspect_image *));
    if (!proof->originals)
        return allocated(NULL, error);
    FOR_EACH (old, proof->old->list.images) {
        if (!match || !selection->keeps[image_number(old)])
            continue;
        const fatinspect_image *now =
            count < slimmed->list.images.count ? &slimmed->list.images.items[count] : NULL;
        match = now &&
                fatinspect_fatbin_index(now->fatbin) == fatinspect_fatbin_index(old->fatbin) &&
                now->fatbin->role == old->fatbin->role && now->size == old->size &&
                !fatinspect_target_order(now->target, old->target) && now->major == old->major &&
                now->minor == old->minor &&
                !((now->flags ^ old->flags) & ~(uint64_t)(FLAG_LZ4 | FLAG_ZSTD));
        if (match)
            proof->originals[count++] = old;
    }
    if (!match || count != slimmed->list.images.count) {
        free(proof->originals);
        proof->originals = NULL;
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
        same =
            before->image == (after->image ? proof->originals[image_number(after->image)] : NULL) &&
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

static bool compare_on_each_device(const struct slim_job *job, const struct proof *proof,
                                   bool *are_same, fatinspect_error **error)
{
    bool ok = true;
    *are_same = proof->originals != NULL;
    for (size_t i = 0; ok && *are_same && i < job->device_count; i++) {
        const fatinspect_device *device = job->devices[i];
        fatinspect_answer *old =
            fatinspect_file_verdict(proof->old, device, FATINSPECT_QUICK, error);
        fatinspect_answer *now =
            old ? fatinspect_file_verdict(proof->slimmed, device, FATINSPECT_QUICK, error) : NULL;
        ok = now != NULL;
        *are_same = ok && are_same_answers(proof, old, now);
        fatinspect_answer_free(old);
        fatinspect_answer_free(now);
    }
    return ok;
}

bool fatinspect_compare_verdicts(const struct slim_job *job, const fatinspect_file *old,
                                 const fatinspect_file *slimmed, const struct selection *selection,
                                 bool *are_same, fatinspect_error **error)
{
    struct proof proof = {old, slimmed};
    bool ok = pair_images(&proof, selection, error) &&
              compare_on_each_device(job, &proof, are_same, error);
    free(proof.originals);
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
    const fatinspect_image *old = proof->originals[index];
    const fatinspect_image *now = &proof->slimmed->list.images.items[index];
    bool same = old->fatbin->role == FATINSPECT_ROLE_EMBEDDED; /* it is proved with its section */
    struct bytes before;
    struct bytes after;
    bool ok = true;
    if (!same && is_stored_alike(old, now)) {
        ok = fatinspect_compare_sources(
            source_part(&proof->old->source, old->entry.offset, old->entry.size),
            source_part(&proof->slimmed->source, now->entry.offset, now->entry.size), NULL, NULL,
            &same, error);
    } else if (!same) {
        ok = fatinspect_decode(&decoders[0], &proof->old->source, old, &before, error) &&
             fatinspect_decode(&decoders[1], &proof->slimmed->source, now, &after, error);
        same = ok && !bytes_order(before, after);
    }
    fatinspect_progress_add(&proof->progress, 1);
    return ok && (same || DISPROVED(error, "an image has changed")) ? proof : NULL;
}

static uint64_t weigh_image(void *context, size_t index)
{
    const struct proof *proof = context;
    const fatinspect_image *old = proof->originals[index];
    return is_stored_alike(old, &proof->slimmed->list.images.items[index])
               ? 0
               : 2 * bytes_to_decode(old);
}

static void release_decoders(void *scratch)
{
    struct decoder *decoders = scratch;
    fatinspect_decoder_release(&decoders[0]);
    fatinspect_decoder_release(&decoders[1]);
}

bool fatinspect_prove(const struct slim_job *job, const fatinspect_file *old,
                      const fatinspect_file *slimmed, const struct selection *selection,
                      fatinspect_error **error)
{
    if (slimmed->error)
        return DISPROVED(error, fatinspect_error_message(slimmed->error));
    size_t count = slimmed->list.images.count;
    struct proof proof = {old, slimmed, .progress = PROGRESS(&job->options, "proving", count)};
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
    bool same_verdicts = false;
    bool ok = pair_images(&proof, selection, error) &&
              (proof.originals || DISPROVED(error, "it does not hold the images that it should")) &&
              compare_on_each_device(job, &proof, &same_verdicts, error) &&
              (same_verdicts || DISPROVED(error, "a GPU gets another verdict")) &&
              fatinspect_pool_run(&images, error) &&
              (!old->machine || fatinspect_prove_host(old, slimmed, error));
    free(proof.originals);
    return ok;
}
