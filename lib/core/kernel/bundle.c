#include "core/kernel/bundle.h"

#include "core/base/pool.h"
#include "core/index/known_libraries.h"
#include "core/target/arch_names.h"
#include "core/target/cuda_tag.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>

/* The length of a CUDA tag at `at`, with any further numbers, as in "cuda_12_4_1"; or 0. */
static size_t cuda_mention(const char *path, const char *at)
{
    const char *end = path + fatinspect_cuda_tag_at(path, at).start;
    if (end == path)
        return 0;
    while (is_digit(*end) || ((*end == '.' || *end == '_') && is_digit(end[1])))
        end++;
    return (size_t)(end - at);
}

bool fatinspect_path_without_variant(const char *path, struct text *text)
{
    const char *kept = path;
    for (const char *at = path; *at;) {
        struct arch_range range;
        size_t length = cuda_mention(path, at);
        length = length ? length : fatinspect_arch_mention(path, at, &range);
        if (length) {
            fatinspect_text_add(text, "%.*s*", (int)(at - kept), kept);
            kept = at + length;
        }
        at += length ? length : 1;
    }
    fatinspect_text_add(text, "%s", kept);
    return kept != path;
}

uint64_t fatinspect_hash_without_variant(const char *name)
{
    char plain[1024];
    struct text text = text_in(plain, sizeof plain);
    fatinspect_path_without_variant(name, &text);
    return fatinspect_hash(plain, strlen(plain));
}

static fatinspect_bundle *new_bundle(struct bundle_set *set, const char *key, const char *name,
                                     fatinspect_error **error)
{
    fatinspect_bundle *bundle = fatinspect_arena_alloc(&set->arena, 1, sizeof *bundle, error);
    if (!bundle || !(bundle->key = fatinspect_arena_copy(&set->arena, key, error)) ||
        (name && !(bundle->name = fatinspect_arena_copy(&set->arena, name, error))) ||
        !PUSH(set->bundles, bundle, error))
        return NULL;
    bundle->set = set;
    pthread_mutex_init(&bundle->lock, NULL);
    return allocated(tsearch(bundle, &set->by_key, fatinspect_compare_strings), error) ? bundle
                                                                                       : NULL;
}

/* What follows the version in a file's name often tells builds apart too: "_cuda118_nocublaslt". */
uint64_t fatinspect_variant_hash(const char *path)
{
    char plain[PATH_MAX];
    struct text text = text_in(plain, sizeof plain);
    if (!fatinspect_path_without_variant(path, &text))
        return 0;
    const char *name = base_name(plain);
    return fatinspect_hash(plain, (size_t)(name - plain) + strcspn(name, "*"));
}

static void forget_censuses(fatinspect_bundle *bundle)
{
    FOR_EACH (census, bundle->censuses)
        free(*census);
    CLEAR(bundle->censuses);
    bundle->fails_as_a_whole = false;
}

bool fatinspect_bundle_add(struct bundle_set *set, const char *key, const char *name,
                           fatinspect_file *file, fatinspect_error **error)
{
    file->bundle = NULL;
    if (!file->fatbins.count)
        return true;
    file->library = fatinspect_nvidia_library(file);
    file->variant = fatinspect_variant_hash(file->path);
    fatinspect_bundle **found = tfind(&key, &set->by_key, fatinspect_compare_strings);
    fatinspect_bundle *bundle = found ? *found : new_bundle(set, key, name, error);
    if (!bundle || !PUSH(bundle->files, file, error))
        return false;
    forget_censuses(bundle);
    file->bundle = bundle;
    return true;
}

void fatinspect_bundle_set_release(struct bundle_set *set)
{
    FOR_EACH (bundle, set->bundles) {
        forget_censuses(*bundle);
        free((*bundle)->files.items);
        pthread_mutex_destroy(&(*bundle)->lock);
    }
    free(set->bundles.items);
    tdestroy(set->by_key, fatinspect_arena_keep);
    fatinspect_arena_release(&set->arena);
    *set = (struct bundle_set){.by_key = NULL};
}

enum {
    FILES_IN_A_TASK = 512
};

struct file_tasks {
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
};

static void *do_task(void *context, void *scratch, size_t task, fatinspect_error **error)
{
    (void)scratch;
    (void)error;
    struct file_tasks *tasks = context;
    for (size_t i = task * FILES_IN_A_TASK; i < MIN((task + 1) * FILES_IN_A_TASK, tasks->count);
         i++)
        tasks->work(tasks->context, i);
    return tasks;
}

bool fatinspect_for_each_file(const fatinspect_file *const *files, size_t count,
                              void (*work)(void *context, size_t index), void *context,
                              fatinspect_error **error)
{
    static const fatinspect_options silent;
    struct progress progress = PROGRESS(&silent, "judging", 0);
    struct pool_job job = {
        .count = (count + FILES_IN_A_TASK - 1) / FILES_IN_A_TASK,
        .context = &(struct file_tasks){count, work, context},
        .work = do_task,
        .backlog = count,
        .progress = &progress,
        .threads = count ? (*files)->options.jobs : 0,
        .has_inner_jobs = true,
    };
    return fatinspect_pool_run(&job, error);
}

const fatinspect_bundle *fatinspect_file_bundle(const fatinspect_file *file)
{
    return file->bundle;
}

const char *fatinspect_bundle_name(const fatinspect_bundle *bundle)
{
    return bundle->name;
}

const fatinspect_file *fatinspect_bundle_file(const fatinspect_bundle *bundle, size_t index)
{
    return index < bundle->files.count ? bundle->files.items[index] : NULL;
}
