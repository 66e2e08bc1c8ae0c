/*
 * A need is something that a file or package requires, such as a library or a driver. The steps of
 * a diagnosis add needs, and judge.c checks each need against what is installed.
 */
#pragma once

#include "doctor/diagnosis.h"

enum need_kind {
    NEEDS_LIBRARY,   /* that the loader finds, with the symbols and of the release that it wants */
    NEEDS_RELEASE,   /* of another package, in a range */
    NEEDS_FRAMEWORK, /* the very one that an extension was compiled against */
    NEEDS_GPU_BUILD, /* of the package itself, or the extra that brings its GPU code */
    NEEDS_DRIVER,    /* on which a CUDA runtime starts */
    NEEDS_TOOLKIT_PART, /* such as nvcc, which the error says is missing */
    NEEDS_COMPILER      /* whose output the GPU and the driver take */
};

/* How we know of a need. A later one is surer. */
enum basis {
    BY_NAME,   /* of a package, or one that a file holds and may open */
    BY_RECORD, /* Requires-Dist */
    BY_LINK,   /* DT_NEEDED, or an imported symbol */
    BY_ERROR,
    BY_RUN
};

struct need {
    enum need_kind kind;
    enum basis basis;
    bool is_optional; /* most programs do without, so only an error can show that it matters */

    /* Who has it. Either may be NULL. */
    struct binary *user;
    const struct package *package;
    struct need *next_of_user, *next_of_package; /* the former links only libraries */

    /* What is needed. */
    const char *name;
    const struct requirement *wanted; /* of a release */
    unsigned cuda;                    /* the version of a runtime or of a compiler */

    /* What provides it. Either may be NULL. */
    struct binary *provider;
    const struct package *from;
    const char *lacks; /* a symbol, version or library that the provider does not have, or NULL */

    /* For a library: */
    struct binary *bundled;           /* the copy that the installation provides, or NULL */
    const char *through;              /* such as "LD_LIBRARY_PATH" */
    const char *entry;                /* the item of the user's variable that chose it, or NULL */
    const struct binary *off_path;    /* an installed copy that nothing would load, or NULL */
    const struct package *loaded_by;  /* a framework that loads that copy, if it is imported */
    const struct binary *other_major; /* if none is found: what is there instead, or NULL */
    unsigned unfit_major; /* of CUDA, if that copy has the right name but is for this one; or 0 */
    struct need *next_missing; /* if none is found: a ring of those of its package */
    bool is_linked;

    struct need *next;
};

/* Adds a copy, whose package is that of its user unless it has one. NULL on failure. */
struct need *fatinspect_add_need(struct diagnosis *diagnosis, struct need need);
/* Runs `it`, a pointer, over the needs of one kind. More may be added meanwhile. */
#define FOR_EACH_NEED(it, diagnosis, of_kind)                                                      \
    for (struct need * (it) = (diagnosis)->first_need; (it); (it) = (it)->next)                    \
        if ((it)->kind == (of_kind))

/* The details of a finding on an unmet need, as far as the need itself settles them. */
struct finding_details fatinspect_unmet(const struct need *need, const char *code);

/* Each of these reports a need of its kind, if that is unmet. */
bool fatinspect_judge_library(struct diagnosis *diagnosis, const struct need *need);
bool fatinspect_judge_release(struct diagnosis *diagnosis, const struct need *need);
bool fatinspect_judge_framework(struct diagnosis *diagnosis, const struct need *need);
bool fatinspect_judge_gpu_build(struct diagnosis *diagnosis, const struct need *need);
bool fatinspect_judge_runtime(struct diagnosis *diagnosis, const struct need *need);
bool fatinspect_judge_compiler(struct diagnosis *diagnosis, const struct need *need);
bool fatinspect_judge_toolkit_part(struct diagnosis *diagnosis, const struct need *need);

/* ---- toolkit_parts.c ---- */

/* A folder with this file of a toolkit: a wheel's, the environment, or the system's toolkit. Else
 * empty. */
struct path fatinspect_toolkit_with(const struct diagnosis *diagnosis, const char *file);

/* ---- missing.c ---- */

bool fatinspect_report_missing(struct diagnosis *diagnosis, const struct need *need);

/* ---- records.c ---- */

/* Whether a package asks for another in every installation, itself or through yet others. */
bool fatinspect_requires(struct diagnosis *diagnosis, const struct package *package,
                         bool (*matches)(const struct package *other, const void *data),
                         const void *data);

/* ---- interfaces.c ---- */

/* What cannot be read is a finding, and gives an interface that is not known. NULL on failure. */
const struct interface *fatinspect_interface_of(struct diagnosis *diagnosis, struct binary *binary);
/* Whether a library that `user` links, directly or not, has a symbol. True if that is not known. */
bool fatinspect_links_may_export(struct diagnosis *diagnosis, struct binary *user,
                                 const char *symbol);

/* Such as "cuDNN"; for a library that is not NVIDIA's, its file name. */
static inline const char *title_of(const char *file_name)
{
    const struct known_library *library = fatinspect_library_named(file_name);
    return library ? library->name : file_name;
}

/* The first number after ".so." in a name; 0 if there is none. */
static inline unsigned soname_major(const char *name)
{
    const char *version = version_in_name(name);
    unsigned major = 0;
    fatinspect_read_dotted(&version, &major, 1);
    return major;
}

/* The major and minor of a package's version, as a number that can be compared: 2.7.1 is 2007. */
static inline unsigned release_of(const char *version)
{
    unsigned parts[2] = {0};
    fatinspect_read_dotted(&version, parts, 2);
    return MIN(parts[0], 99999U) * 1000 + MIN(parts[1], 999U);
}
