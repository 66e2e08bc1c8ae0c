/*
 * The state of one run of `fatinspect doctor` (a diagnosis), and the steps that diagnose.c calls.
 * facts/ finds what is installed, needs/ checks what it requires, and explain/ words the result.
 */
#pragma once

#include "core/base/map.h"
#include "core/host/elf_interface.h"
#include "core/index/known_libraries.h"
#include "doctor/explain/error_text.h"
#include "doctor/known_packages.h"
#include "package/index.h"
#include "package/requirement.h"
#include "report/trace.h"
#include "tree/container/container.h"
#include "tree/inclusion.h"

/* How surely the error is about a package. */
enum nearness {
    FAR,
    IN_TRACEBACK,
    NAMED,
    SOURCE /* its text stands in one of the package's files */
};

struct package {
    const char *name, *label; /* "torch" and "torch 2.1.0" */
    const char *product;      /* its name without a CUDA version: "cupy" for "cupy-cuda12x" */
    const char *version;
    struct cuda_tag tag;
    bool is_wheel, is_from_uv, is_conda_record;
    const struct known_package *known;
    struct package *next_of_product; /* a ring of those with the same row; else itself */
    bool has_binaries, has_loaded;
    bool row_has_code; /* its product has GPU code, or an unreadable file that may have some */
    const struct binary *main; /* its binary with the most GPU code, except NVIDIA's libraries */
    struct binary *files;      /* those with GPU code, through `next_of_package` */
    unsigned runtime;          /* the newest libcudart that it needs */
    struct need *needs;        /* the releases that it asks for, through `next_of_package` */
    const struct need *pin;    /* another package's need for one release of it; or NULL */
    const struct package *framework; /* that it was built against or follows; or NULL */
    bool links_framework;            /* and does not just follow its version */
    bool is_overwritten;             /* another wheel has installed one of its files */
    bool is_unused;                  /* by the run that was watched */
    bool driver_blamed; /* a finding says that the driver is too old for one of its files */
    enum nearness nearness;
    struct binary *raiser; /* its binary that holds the error's text, or NULL */
    size_t last_search;
};

/* Runs `other` over the packages that make up one product with `first`. */
#define FOR_EACH_OF_PRODUCT(other, first)                                                          \
    for (struct package * (other) = (struct package *)(first); (other);                            \
         (other) = (other)->next_of_product == (first) ? NULL : (other)->next_of_product)

/* A library or program. */
struct binary {
    const char *path;   /* within the root, as it was first met */
    const char *shown;  /* the same as the user can reach it */
    const char *source; /* what the scan reads; see place_of() */
    struct stat status;
    bool installed;    /* in the environment, or mapped by the process */
    bool in_use;       /* or else only there to compare with */
    bool is_loaded;    /* by the process, or by the run that was watched */
    size_t load_order; /* by that run; of two with one soname, the loader uses the first */
    bool has_failed;   /* a kernel of it that the run needed */
    bool is_included;  /* by the patterns, under any of its names */
    bool deleted;
    bool scanned, resolved, is_noted, links_framework;
    const fatinspect_file *file; /* NULL if it could not be read */
    const struct indexed_file *indexed;
    struct package *package;
    struct binary *next_of_package;
    struct user_list *users;     /* the binaries that need it */
    struct need *needs;          /* the libraries that it needs, through `next_of_user` */
    size_t last_search;          /* the last of the diagnosis's searches that went through it */
    struct interface *interface; /* NULL until it is needed */
    struct intrusion {           /* how it wins over a bundled copy; else all NULL */
        const char *through, *entry;
        const struct binary *bundled;
    } intrusion;
    unsigned toolkit;
    const char *excuse; /* why its gaps pass, or NULL */
    bool driver_blamed; /* a finding says that the driver is too old for its toolkit */
    struct device_result {
        fatinspect_answer *answer; /* NULL if there is no GPU code, or the same GPU came before */
        bool is_repeated;          /* an earlier loose file speaks for this one, */
        size_t repeats;            /* or this one for so many later ones */
    } * results;                   /* by device */
};

struct user_list {
    struct binary *user;
    struct user_list *next;
};

struct fatinspect_fact {
    fatinspect_topic topic;
    const char *path, *package, *note;
    unsigned toolkit;
    struct fact_verdict {
        fatinspect_verdict verdict;
        fatinspect_works works;
    } * verdicts;
    size_t verdict_count;
    const fatinspect_layer *layer;
};

struct fatinspect_survey {
    const fatinspect_device *devices;
    const fatinspect_fact *facts;
    size_t device_count, fact_count, cause_count;
    const char *error, *headline, *detail, *conclusion;
};

/* What lies behind a finding. causes.c folds those with the same cause into one. */
enum cause {
    CAUSE_ALIKE, /* nothing more is known, but findings of one code and subject go together */
    CAUSE_NO_DRIVER,
    CAUSE_OLD_DRIVER,
    CAUSE_NO_CODE,
    CAUSE_MISSING_LIBRARY,
    CAUSE_WRONG_LIBRARY,
    CAUSE_OTHER_FRAMEWORK,
    CAUSE_CPU_BUILD,
    CAUSE_OVERWRITTEN,
    CAUSE_MISNAMED,
    CAUSE_UNTOLD /* it is a failure that the run showed, and another finding may explain it */
};

/* What we know of a finding beside what the report keeps. */
struct finding_details {
    const char *code;
    fatinspect_severity severity; /* where it is worse than its row in report/kinds.c says */
    const struct binary *binary;
    const struct package *package; /* if not that of `binary` */
    const char *path;              /* if not that of `binary` */
    const char *subject, *remedy;
    const fatinspect_gap *kernels;
    const fatinspect_answer *gap; /* whose intent and evidence it gives, or NULL */
    unsigned symptoms;            /* that it can bring about */
    const char *headline;         /* it in one sentence, where its message does not serve */
    const char *predicate;        /* its message without the "It" that stands for its owner */
    enum cause cause;
    const char *cause_subject; /* its provider, if not `subject` */
    unsigned driver;           /* the CUDA version of the one that it needs, if that is the cause */
    const struct package *culprit; /* whose file is at fault, if not `package` */
    bool is_supplied;              /* it is about a library or tool that other packages bring */
    bool is_named;                 /* the error names its very symbol or library */
    bool is_seen;                  /* the run showed it */
    bool was_met; /* the run met this failure, so it counts even if that run went well */
    const struct known_library *library; /* that it is about, if no file or subject tells */
    bool only_if_cause;  /* probably harmless, so left out unless it can cause the user's error */
    bool error_if_cause; /* the user's error would prove it, and make it an error */
    bool is_cause;       /* these two are set as it is added */
    enum nearness nearness;
};

struct diagnosis {
    fatinspect_diagnosis request;
    fatinspect_options options;
    struct inclusion inclusion;
    fatinspect_error **error;
    fatinspect_report *report;
    struct arena arena;

    const struct root *root;
    struct root folder_root;           /* what `root` is, if that is a folder other than "/" */
    const struct container *container; /* whose root it is, or NULL */
    struct unpacking unpacking;        /* these two serve that container */
    struct progress progress;
    const char *prefix;        /* of the environment, or NULL */
    const char *folder;        /* the working one, within the root */
    bool is_image;             /* a container that does not run, packed or not */
    bool knows_variables;      /* of that container */
    struct contents variables; /* of the process or container, each with a NUL after it */
    bool may_activate;         /* a script that it starts may change them in unknown ways, */
    bool may_set_library_path; /* and among them LD_LIBRARY_PATH */
    bool has_uv, has_pip;      /* an environment that uv made has no pip */
    bool has_own_python;       /* an image's; the walk then only lists the folders of others */
    ARRAY(const char *) other_pythons;

    const fatinspect_trace *run; /* that was watched in this installation, or NULL */
    bool went_well;              /* that run used these GPUs, and nothing failed */
    bool has_failed;             /* it ended badly, and not by a signal from outside */
    struct error_text told;      /* what the user's error and that run say */
    const char *error_origin;    /* a file that holds the error's text, or NULL */

    ARRAY(fatinspect_device) devices;
    fatinspect_scan *scan; /* the report owns it */
    ARRAY(struct binary *) binaries;
    struct map by_inode;       /* the same binaries */
    size_t searches;           /* through what needs what: how many there were so far */
    struct map by_name;        /* the first installed one with each file name or soname */
    struct map loaded;         /* the same of those that are loaded, and by stem_key() */
    struct map missed;         /* the names that the run asked for in vain */
    struct map passed;         /* paths that are walked already, or that Python hides */
    struct binary *program;    /* that loads the libraries, or NULL */
    ARRAY(const char *) sites; /* folders with records of packages that the walk met */
    struct package_index index;
    ARRAY(struct package *) packages;
    const struct package *typical_package; /* the first with binaries, or NULL */
    struct need *first_need, *last_need;
    const char *driver_path;                   /* libcuda.so.1 as it was found, or NULL */
    const char *driver_through, *driver_entry; /* as in a need */
    const char *spare_compat; /* a cuda-compat driver in an image that no path leads to, or NULL */
    bool runtime_uses_compat; /* NVIDIA's container runtime puts it first, if it is the newer one */
    struct driver *host_drivers; /* by device: as they were before any such driver counted */

    ARRAY(struct finding_details) details; /* one for each finding */
    ARRAY(fatinspect_fact) facts;
    size_t unread;    /* how many things could not be read */
    size_t odd_files; /* that are named as libraries and are none, but are unlikely to be CUDA's */
    const char *first_odd_file;
    unsigned unchecked; /* the symptoms that something which was left out could bring about */
};

/* ---- diagnosis.c and explain/findings.c: what all steps share ---- */

/* A variable of the program that is examined. NULL if it is unset or empty. */
const char *fatinspect_diagnosis_variable(const struct diagnosis *diagnosis, const char *name);
/* The same, but an empty one counts. A callback for fatinspect_jit_switches(). */
const char *fatinspect_diagnosis_lookup(const char *name, const void *diagnosis);
struct path fatinspect_diagnosis_absolute(const struct diagnosis *diagnosis, const char *path);
/* The first executable of this name on PATH. */
struct path fatinspect_diagnosis_which(const struct diagnosis *diagnosis, const char *name);
/* The same for a name, and the absolute form of a path. */
struct path fatinspect_diagnosis_locate(const struct diagnosis *diagnosis, const char *command);
enum {
    LONGEST_SCRIPT = 16384 /* no more of one is read */
};
/* The next absolute path in the text of a wrapper script. False after the last. */
bool fatinspect_script_path(const char **text, struct path *path);
const char *fatinspect_diagnosis_copy(struct diagnosis *diagnosis, const char *text);
/* A copy of a path within the root, as the user can reach it. */
const char *fatinspect_diagnosis_shown(struct diagnosis *diagnosis, const char *path);
/* The layer that brought the file at a path that is shown, or NULL. Accepts NULL. */
const fatinspect_layer *fatinspect_layer_at(const struct diagnosis *diagnosis, const char *shown);
/* Zeroed memory that lasts as long as the diagnosis. */
void *fatinspect_diagnosis_alloc(struct diagnosis *diagnosis, size_t count, size_t size);
/*
 * Text for a field that may be NULL. If memory runs out it is, and the diagnosis fails in the end.
 */
#define DIAGNOSIS_TEXT(diagnosis, ...)                                                             \
    fatinspect_arena_printf(&(diagnosis)->arena, (diagnosis)->error, __VA_ARGS__)
PRINTF_LIKE(3, 4)
bool fatinspect_diagnosis_add_finding(struct diagnosis *diagnosis, struct finding_details details,
                                      const char *format, ...);
/* The same, for a message about its package or file. `format` is what follows that subject. */
PRINTF_LIKE(3, 4)
bool fatinspect_diagnosis_say_it(struct diagnosis *diagnosis, struct finding_details details,
                                 const char *format, ...);
/* Takes over `cause`, and makes it a finding on the file or folder at `shown`. */
bool fatinspect_diagnosis_failure(struct diagnosis *diagnosis, const char *shown,
                                  const struct binary *binary, fatinspect_error *cause);
/* The same for a path within the root that the system would not read. */
bool fatinspect_diagnosis_unreadable(struct diagnosis *diagnosis, const char *path, int failure);
/* The same for a file that need not be there. `failure` may be 0. */
bool fatinspect_report_unread_record(struct diagnosis *diagnosis, const char *path, int failure);
/* Adds a fact that has only a note, and a path unless that is NULL. */
PRINTF_LIKE(4, 5)
bool fatinspect_diagnosis_note(struct diagnosis *diagnosis, fatinspect_topic topic,
                               const char *path, const char *format, ...);
/* Adds a fact, with copies of its strings. */
bool fatinspect_diagnosis_add_fact(struct diagnosis *diagnosis, fatinspect_fact fact);
/* Notes what was left out. No error with one of these `symptoms` is then ruled out. */
PRINTF_LIKE(3, 4)
bool fatinspect_diagnosis_unchecked(struct diagnosis *diagnosis, unsigned symptoms,
                                    const char *format, ...);
/* Stores `value` unless `key` has one already. Returns the one that it has, or NULL on failure. */
void *fatinspect_diagnosis_keep_first(struct diagnosis *diagnosis, struct map *map, const char *key,
                                      void *value);

/* ---- The steps ---- */

/* facts/: what is there. */
bool fatinspect_read_symptoms(struct diagnosis *diagnosis);
/* These two set the root and gather the binaries. */
bool fatinspect_examine_environment(struct diagnosis *diagnosis);
bool fatinspect_examine_process(struct diagnosis *diagnosis);
/* The libraries of a process that have since been deleted. */
bool fatinspect_report_replaced(struct diagnosis *diagnosis);
bool fatinspect_gather_run(struct diagnosis *diagnosis);
bool fatinspect_choose_gpus(struct diagnosis *diagnosis);
/* Opens the binaries that were added since the last call. */
bool fatinspect_open_binaries(struct diagnosis *diagnosis);
/* Also finds what each package asks for, and which packages the error and the run are about. */
bool fatinspect_find_owners(struct diagnosis *diagnosis);
void fatinspect_keep_to_what_ran(struct diagnosis *diagnosis);
bool fatinspect_find_toolkits(struct diagnosis *diagnosis);
/* Of the builds that a package has for several CUDA versions, leaves one in use. */
bool fatinspect_choose_builds(struct diagnosis *diagnosis);
/* Gives each package its files with GPU code, and makes them a bundle. */
bool fatinspect_bundle_by_owner(struct diagnosis *diagnosis);

/* needs/: what is asked for. These add needs, or find their providers. */
bool fatinspect_resolve_libraries(struct diagnosis *diagnosis);
bool fatinspect_read_needs_of_wheel(struct diagnosis *diagnosis,
                                    const struct installed_package *wheel);
bool fatinspect_find_releases(struct diagnosis *diagnosis);
bool fatinspect_find_what_loads(struct diagnosis *diagnosis);
bool fatinspect_compare_interfaces(struct diagnosis *diagnosis);
bool fatinspect_add_framework_needs(struct diagnosis *diagnosis);
bool fatinspect_add_gpu_build_needs(struct diagnosis *diagnosis);
bool fatinspect_add_runtime_needs(struct diagnosis *diagnosis);
bool fatinspect_add_toolkit_needs(struct diagnosis *diagnosis);
bool fatinspect_add_compiler_needs(struct diagnosis *diagnosis);
bool fatinspect_judge_needs(struct diagnosis *diagnosis);

/* The needs of GPU code are the core's verdicts, and these report them. */
/* Lets a forward-compatibility driver count, where it works. */
bool fatinspect_apply_compat_driver(struct diagnosis *diagnosis);
/* Gives each binary its answers, which the record of a run may then correct. */
bool fatinspect_find_answers(struct diagnosis *diagnosis);
bool fatinspect_judge_use(struct diagnosis *diagnosis);
bool fatinspect_judge_coverage(struct diagnosis *diagnosis);
bool fatinspect_judge_kernels(struct diagnosis *diagnosis);
bool fatinspect_judge_caches(struct diagnosis *diagnosis);
bool fatinspect_judge_driver(struct diagnosis *diagnosis);
/* What an image asks of NVIDIA's container runtime. */
bool fatinspect_judge_runtime_gate(struct diagnosis *diagnosis);
bool fatinspect_judge_nvcc(struct diagnosis *diagnosis);

/* explain/: causes and remedies. */
bool fatinspect_find_origin_of_error(struct diagnosis *diagnosis);
/* The package with GPU code that the error is most surely about, or NULL. */
const struct package *fatinspect_nearest_package(const struct diagnosis *diagnosis);
/* Sets whether a finding can cause the error, and makes it an error if that confirms it. */
void fatinspect_weigh_against_error(const struct diagnosis *diagnosis,
                                    struct finding_details *details);
/* Puts the findings and their details in order. Sets how many can cause the error. */
bool fatinspect_order_by_cause(struct diagnosis *diagnosis, size_t *cause_count);
/* Makes the survey. */
const fatinspect_survey *fatinspect_conclude(struct diagnosis *diagnosis);

/* ---- walk.c ---- */

/* Adds the libraries and programs under a folder. One that does not exist is passed over. */
bool fatinspect_gather_folder(struct diagnosis *diagnosis, const char *path);
/* The same for a source tree: only what Python could import from it, and only so many files. */
bool fatinspect_gather_source_tree(struct diagnosis *diagnosis, const char *path);

/* ---- inventory.c ---- */

/* Finds or adds the binary at `path`, which may be empty. Sets NULL if there is none. */
bool fatinspect_gather_binary(struct diagnosis *diagnosis, const char *path,
                              struct binary **binary);
/* The same for one of the installation. A deleted file is read from `source`; else that is NULL. */
bool fatinspect_gather_installed(struct diagnosis *diagnosis, const char *path, const char *source);
/* Where the bytes of a binary can be read. */
struct binary_place {
    const struct root *root;
    const char *path;
};

static inline struct binary_place place_of(const struct diagnosis *diagnosis, const char *source)
{
    const struct root *root = diagnosis->container ? diagnosis->root : OUR_ROOT;
    return (struct binary_place){root, source + (root && *source ? strlen(root->name) : 0)};
}

struct binary *fatinspect_binary_of(const struct diagnosis *diagnosis, const struct stat *status);
/* The same by a path on this machine, as a run records it. The path may be NULL. */
struct binary *fatinspect_binary_at(const struct diagnosis *diagnosis, const char *path);
/* The processor of a 64-bit ELF library or program; 0 for any other file. */
unsigned fatinspect_elf_machine(const struct root *root, const char *path);

struct release {
    unsigned parts[3];
    struct label text; /* such as " 2.18.1", with the space; empty if it is not known */
};

/* From a name such as "libnccl.so.2.7.8", or else from the version of NVIDIA's own wheel. */
struct release fatinspect_release_of(const struct diagnosis *diagnosis,
                                     const struct binary *binary);

/* ---- links.c ---- */

/* The first installed binary with this file name or soname, or NULL. */
struct binary *fatinspect_installed_copy(const struct diagnosis *diagnosis, const char *name);

/* ---- compilers.c ---- */

/* The CUDA version that nvcc, ptxas, NVRTC or nvJitLink would print; 0 if the file has none. */
unsigned fatinspect_banner_version(const struct root *root, const char *path);
/* Reports a compiler of this version if it cannot compile for the GPU. */
bool fatinspect_check_compiler_knows_gpu(struct diagnosis *diagnosis,
                                         struct finding_details details, const char *name,
                                         unsigned version, const fatinspect_device *device);
/* For such a compiler, the versions that can: such as "12.8 or later". */
struct label fatinspect_toolkits_for(const struct arch_facts *gpu, unsigned version);

/* ---- stubs.c ---- */

bool fatinspect_judge_stubs(struct diagnosis *diagnosis, struct binary *binary, size_t device);

/* ---- driver_library.c ---- */

/* The newest driver that any of the code in use needs on a device; 0 if there is no code. */
unsigned fatinspect_driver_for_code(const struct diagnosis *diagnosis, size_t device,
                                    const struct binary **neediest);

/* ---- gpus.c ---- */

/* The first device that is judged like the one with this index. */
size_t fatinspect_first_alike(const struct diagnosis *diagnosis, size_t device);

static inline bool has_gpu_code(const struct binary *binary)
{
    return binary->in_use && binary->file && binary->file->fatbins.count;
}

static inline bool is_nvidia_library(const struct binary *binary)
{
    return binary->file ? fatinspect_nvidia_library(binary->file) != NULL
                        : fatinspect_cuda_library(base_name(binary->path)) != NULL;
}

/* Whether it has code that is registered with the driver, and not only embedded in data. */
static inline bool has_own_code(const struct binary *binary)
{
    return has_gpu_code(binary) && has_registered_code(binary->file);
}

/* For a binary with GPU code. NULL if it could not be judged. */
static inline fatinspect_answer *answer_on(const struct diagnosis *diagnosis,
                                           const struct binary *binary, size_t device)
{
    return binary->results[fatinspect_first_alike(diagnosis, device)].answer;
}

static inline bool is_python_module(const char *name)
{
    return strstr(name, ".cpython-") || strstr(name, ".abi3.");
}

/* Packages have such modules for the optional libraries that they can work with. */
static inline bool is_optional_module(const struct binary *binary)
{
    return !has_own_code(binary) && is_python_module(base_name(binary->path));
}

static inline bool is_sif(const struct diagnosis *diagnosis)
{
    return diagnosis->container && diagnosis->container->kind == CONTAINER_SIF;
}

static inline bool is_regular_file(const struct diagnosis *diagnosis, const char *path)
{
    struct stat status;
    return fatinspect_root_stat(diagnosis->root, path, &status) && S_ISREG(status.st_mode);
}

static inline bool mark_passed(struct diagnosis *diagnosis, const char *path)
{
    return fatinspect_map_set(&diagnosis->passed, path, diagnosis, diagnosis->error);
}

/* What follows ".so." in a library's name, or "". */
static inline const char *version_in_name(const char *name)
{
    const char *mark = strstr(name, ".so.");
    return mark ? mark + strlen(".so.") : "";
}

/* Such as "libnvrtc.so", which is the same for all versions of a library. */
static inline struct words stem_key(const char *name)
{
    const char *mark = strstr(name, ".so");
    return fatinspect_words("%.*s.so", (int)(mark ? (size_t)(mark - name) : strlen(name)), name);
}

static inline struct path prefix_of(const char *program)
{
    return fatinspect_path_folder(fatinspect_path_folder(program).s);
}

static inline bool is_site(const char *folder)
{
    return ends_with(folder, "/site-packages") || ends_with(folder, "/dist-packages");
}

static inline const char *owner_name(const struct binary *binary)
{
    return binary->package ? binary->package->name : base_name(binary->path);
}

/* Such as "torch 2.1.0", or else the file's name. */
static inline const char *owner_label(const struct binary *binary)
{
    return binary->package ? binary->package->label : base_name(binary->path);
}

/* What its user would install anew; NULL for a file that they may have compiled themselves. */
static inline const char *product_of(const struct binary *binary)
{
    const struct known_library *library =
        binary->file ? fatinspect_nvidia_library(binary->file) : NULL;
    return binary->package ? binary->package->product : library ? library->name : NULL;
}

static inline unsigned toolkit_of(const struct package *package)
{
    return package->main ? package->main->toolkit : 0;
}

static inline void blame_driver(struct binary *binary)
{
    binary->driver_blamed = true;
    if (binary->package)
        binary->package->driver_blamed = true;
}

/* Accepts NULL, for a file of no package. */
static inline bool is_framework(const struct package *package)
{
    return package && package->known->libraries;
}

static inline bool is_nvidias_wheel(const struct package *package)
{
    return starts_with(package->name, "nvidia-");
}

static inline unsigned major_of(unsigned version)
{
    return version / 1000;
}

/* Whether a toolkit of this version compiles for a GPU. True for one that we do not know. */
static inline bool knows_gpu(unsigned version, const struct arch_facts *gpu)
{
    return !gpu || (version >= gpu->first_toolkit &&
                    (!gpu->last_toolkit || major_of(version) <= major_of(gpu->last_toolkit)));
}

/* False if NVIDIA dropped the GPU before the driver for this CUDA version. */
static inline bool can_have_driver(const fatinspect_device *device, unsigned cuda)
{
    return !device->facts || !device->facts->last_driver || cuda <= device->facts->last_driver;
}

static inline bool error_mentions(const struct diagnosis *diagnosis, const char *text)
{
    return diagnosis->told.text && strstr(diagnosis->told.text, text);
}
