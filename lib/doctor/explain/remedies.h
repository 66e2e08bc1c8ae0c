/*
 * Advice that the user can paste into a shell. A "command" is in backticks, and is quoted so that
 * no package name can inject shell code. A "step" is a whole sentence. Versions come only from
 * installed records, file names, the driver and known_packages.c.
 */
#pragma once

#include "doctor/needs/need.h"

/* "pip", "uv pip" or "conda": the one that brought `like`, or if that is NULL, the environment's.
 */
const char *fatinspect_installer_of(const struct diagnosis *diagnosis, const struct package *like);
struct words fatinspect_install_command(const struct diagnosis *diagnosis,
                                        const struct package *like, const char *options,
                                        const char *name, const char *range);
struct words fatinspect_upgrade_command(const struct diagnosis *diagnosis,
                                        const struct package *package);
/* A new build of the same release, and nothing else. `options` ends with a space. */
struct words fatinspect_rebuild_command(const struct diagnosis *diagnosis,
                                        const struct package *package, const char *options);
/* The very build that is installed, and nothing else. */
struct words fatinspect_reinstall_command(const struct diagnosis *diagnosis,
                                          const struct package *package);
struct words fatinspect_extra_command(const struct diagnosis *diagnosis,
                                      const struct package *package, const char *extra);
struct words fatinspect_uninstall_command(const struct diagnosis *diagnosis,
                                          const struct package *a, const struct package *b);
/* For one of NVIDIA's libraries, and those that go with it. Empty unless we know its package. */
struct words fatinspect_library_command(const struct diagnosis *diagnosis,
                                        const struct package *like, const struct need *need,
                                        unsigned cuda_major);
/* With pip or uv, also in an environment of conda's. */
struct words fatinspect_wheel_command(const struct diagnosis *diagnosis, const char *wanted);

/* To the release that another package pins. Empty if that is installed. Accepts NULL. */
struct words fatinspect_step_to_restore(const struct diagnosis *diagnosis,
                                        const struct package *package);

/* ---- other_builds.c ---- */

/* To a build of an extension for the framework that is installed. */
struct words fatinspect_step_to_match(const struct diagnosis *diagnosis,
                                      const struct package *extension);
struct words fatinspect_step_to_gpu_build(const struct diagnosis *diagnosis,
                                          const struct package *package);
/* To the published build that works with all the GPUs and drivers. Empty if we know of none. */
struct words fatinspect_step_to_published_build(const struct diagnosis *diagnosis,
                                                const struct package *package);

/* ---- paths.c ---- */

/* Makes the loader look where the copy lies, and where the others that its package misses do. */
struct words fatinspect_step_to_folders_like(const struct diagnosis *diagnosis,
                                             const struct need *need);
struct words fatinspect_step_off_variable(const struct diagnosis *diagnosis, const char *variable,
                                          const char *entry);
/* Keeps the loader from the copy that provides a need. */
struct words fatinspect_step_past_copy(const struct diagnosis *diagnosis, const struct need *need);
struct words fatinspect_step_to_link(const char *target, const char *name);

/* ---- Facts that the steps use ---- */

/* Whether all the GPUs and their drivers can use some toolkit of this major. */
bool fatinspect_cuda_major_suits(const struct diagnosis *diagnosis, unsigned major);
/* The library in a wheel such as "nvidia-cudnn-cu12", or NULL. */
const struct known_library *fatinspect_library_of_wheel(const char *name);

static inline bool fatinspect_is_gpu_extra(const char *extra)
{
    return (strstr(extra, "cuda") || strstr(extra, "gpu") || fatinspect_cuda_tag(extra).version) &&
           !strstr(extra, "test") && !strstr(extra, "dev");
}

/* Runs `other` over a missing library, and those of its package that one command should bring too.
 */
#define FOR_EACH_MISSING(other, first)                                                             \
    for (const struct need *(other) = (first); (other);                                            \
         (other) = (other)->next_missing == (first) ? NULL : (other)->next_missing)                \
        if ((other) == (first) || goes_with(other, first))

static inline bool goes_with(const struct need *other, const struct need *need)
{
    return (!other->user || other->user->in_use) && other->is_linked == need->is_linked &&
           (other->basis > BY_NAME || !other->is_optional);
}

/* In gpu_builds.c: for an extension with GPU code whose framework has none. */
bool fatinspect_report_cpu_framework(struct diagnosis *diagnosis, const struct need *need,
                                     struct finding_details details);
