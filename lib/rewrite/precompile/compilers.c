#include "rewrite/precompile/compilers.h"

#include "core/base/map.h"
#include "core/base/path.h"
#include "core/target/arch.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define IN_PACKAGES "/{nvidia/*,triton/backends/nvidia}/bin"

/* ---- Finding them ---- */

struct search {
    struct compilers *compilers;
    struct programs *found;
    const char *name;
    struct map seen; /* by real path */
    fatinspect_error *cause;
};

struct program fatinspect_program_version(const char *output)
{
    static const char before[] = ", V";
    struct program program = {0};
    const char *at = strstr(output, "Cuda compilation tools, release ");
    unsigned parts[3];
    if (!at || !(at = strstr(at, before)))
        return program;
    at += strlen(before);
    if (fatinspect_read_dotted(&at, parts, 3) == 3 && parts[0] < 100 && parts[1] < 100) {
        program.release = VERSION(parts[0], parts[1]);
        snprintf(program.version.s, sizeof program.version.s, "%u.%u.%u", parts[0], parts[1],
                 parts[2]);
    }
    return program;
}

static void try_program(struct search *search, const char *path)
{
    struct compilers *compilers = search->compilers;
    struct path real;
    if (search->cause || access(path, X_OK) != 0 || !realpath(path, real.s) ||
        fatinspect_map_find(&search->seen, real.s) ||
        !fatinspect_map_set(&search->seen, real.s, search, &search->cause))
        return;
    char output[1024] = "";
    const char *command[] = {real.s, "--version", NULL};
    if (compilers->run(command, "/", output, sizeof output, compilers->run_data) != 0 ||
        !strstr(output, search->name))
        return;
    struct program program = fatinspect_program_version(output);
    if (program.release &&
        (program.path = fatinspect_arena_copy(&compilers->arena, real.s, &search->cause)))
        (void)PUSH(search->found->list, program, &search->cause);
}

/* Tries the folders that `pattern` matches below `folder`. A relative folder is not trusted. */
static void try_below(struct search *search, const char *folder, const char *pattern)
{
    struct path whole;
    struct text text = text_in(whole.s, sizeof whole.s);
    if (!folder || (*folder && *folder != '/'))
        return;
    for (; *folder; folder++)
        fatinspect_text_add(&text, "%s%c", strchr("*?[{\\", *folder) ? "\\" : "", *folder);
    fatinspect_text_add(&text, "%s/%s", pattern, search->name);
    glob_t matches = {0};
    if (glob(whole.s, GLOB_BRACE, NULL, &matches) == GLOB_NOSPACE)
        fatinspect_error_set_no_memory(&search->cause);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        try_program(search, matches.gl_pathv[i]);
    globfree(&matches);
}

static void try_prefix(struct search *search, const char *prefix)
{
    try_below(search, prefix, "/bin");
    try_below(search, prefix, "/lib/python3*/*-packages" IN_PACKAGES);
}

/* The input is not searched, since a file that is only being inspected must never be run. */
static void try_usual_places(struct search *search)
{
    static const char *const prefixes[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        try_prefix(search, secure_getenv(prefixes[i]));
    const char *list = secure_getenv("PATH");
    for (struct path folder; fatinspect_path_next(&list, ":", &folder);) {
        if (*folder.s != '/')
            continue;
        try_below(search, folder.s, "");
        try_prefix(search, fatinspect_path("%s/..", folder.s).s);
    }
    Dl_info self; /* from a wheel, this library is next to the other packages */
    if (dladdr(prefixes, &self))
        try_below(search, fatinspect_path_folder(self.dli_fname).s, "/.." IN_PACKAGES);
    try_below(search, secure_getenv("HOME"), "/.local/lib/python3*/site-packages" IN_PACKAGES);
    try_below(search, "", "{/usr/local/cuda*,/opt/cuda}/bin");
}

static bool find(struct compilers *compilers, struct programs *found, fatinspect_error **error)
{
    bool is_ptxas = found == &compilers->ptxas;
    struct search search = {compilers, found, is_ptxas ? "ptxas" : "nvlink"};
    if (found->was_searched)
        return true;
    found->was_searched = true;
    if (!is_ptxas)
        FOR_EACH (ptxas, compilers->ptxas.list)
            try_below(&search, fatinspect_path_folder(ptxas->path).s, "");
    if (is_ptxas && compilers->named)
        try_program(&search, compilers->named);
    else
        try_usual_places(&search);
    fatinspect_map_release(&search.seen);
    return !search.cause || PASS_ON(error, search.cause);
}

bool fatinspect_compilers_start(struct compilers *compilers, fatinspect_error **error)
{
    const char *named = compilers->named;
    if (named && access(named, X_OK) != 0)
        return FAIL_ERRNO(error, FATINSPECT_INVALID_ARGUMENT, "%s: cannot run", named);
    return !named ||
           (find(compilers, &compilers->ptxas, error) &&
            (compilers->ptxas.list.count ||
             FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                  "%s: this does not look like ptxas, because its --version output is different",
                  named)));
}

void fatinspect_compilers_release(struct compilers *compilers)
{
    free(compilers->ptxas.list.items);
    free(compilers->nvlink.list.items);
    fatinspect_arena_release(&compilers->arena);
}

/* ---- Choosing one ---- */

/* From the most hopeless to none. */
enum misfit {
    TOO_OLD,
    LACKS_GPU,
    TOO_NEW_FOR_NAMED_DRIVER,
    LACKS_NVLINK,
    TOO_NEW_FOR_OLD_DRIVERS,
    FITS
};

static unsigned least_release(const struct demand *demand)
{
    const struct arch_facts *facts = fatinspect_arch_facts(demand->arch);
    return MAX(demand->least_release, facts ? facts->first_toolkit : 0);
}

static unsigned oldest_driver(const struct demand *demand)
{
    unsigned oldest = UINT_MAX;
    for (size_t i = 0; i < MINORS; i++)
        oldest = MIN(oldest, demand->old_drivers[i] ? demand->old_drivers[i] : UINT_MAX);
    return oldest;
}

static enum misfit misfit_of(const struct demand *demand, unsigned release, bool has_nvlink)
{
    const struct arch_facts *facts = fatinspect_arch_facts(demand->arch);
    if (release < least_release(demand))
        return TOO_OLD;
    if (facts && facts->last_toolkit && release > facts->last_toolkit)
        return LACKS_GPU;
    if (demand->named_driver.cuda && !fatinspect_driver_runs_toolkit(demand->named_driver, release))
        return TOO_NEW_FOR_NAMED_DRIVER;
    if (demand->is_link && !has_nvlink)
        return LACKS_NVLINK;
    return oldest_driver(demand) < fatinspect_toolkit_floor(release) ? TOO_NEW_FOR_OLD_DRIVERS
                                                                     : FITS;
}

/* The oldest major fits most drivers. Within it, prefer the file's release, then the newest. */
static bool is_better(const struct demand *demand, unsigned release, unsigned best)
{
    if (release / 1000 != best / 1000)
        return release < best;
    return best != demand->least_release && (release == demand->least_release || release > best);
}

/* pip's packages for CUDA 11 and 12 put their ptxas at the same path. */
static bool pip_would_replace_one(const struct compilers *compilers, unsigned major)
{
    FOR_EACH (ptxas, compilers->ptxas.list)
        if (major < 13 && ptxas->release / 1000 != major &&
            ends_with(ptxas->path, "/nvidia/cuda_nvcc/bin/ptxas"))
            return true;
    return false;
}

/* pip has ptxas from CUDA 11.8 on, but nvlink only from CUDA 13 on. conda-forge starts at 12. */
static void advise_install(const struct compilers *compilers, const struct demand *demand,
                           struct text *text)
{
    unsigned least = least_release(demand);
    struct label from = fatinspect_version_text(least);
    unsigned packaged = MAX(least, VERSION(11, 8));
    unsigned major = packaged / 1000;
    if (misfit_of(demand, packaged, true) != FITS)
        SENTENCE(text, "Install the CUDA %s toolkit.", from.s);
    else if (major == 11 && demand->is_link)
        SENTENCE(text, "Run `conda install -c nvidia cuda-nvcc=11.8`.");
    else if (major == 12 && demand->is_link)
        SENTENCE(text, "Run `conda install -c conda-forge 'cuda-nvcc-tools>=%s,<13'`.",
                 fatinspect_version_text(packaged).s);
    else if (!compilers->named && pip_would_replace_one(compilers, major))
        SENTENCE(text,
                 "To keep the ptxas that you have, run `pip install --no-deps --target ~/cuda-%u "
                 "'nvidia-cuda-nvcc-cu%u>=%s'`, and add ~/cuda-%u/nvidia/cuda_nvcc/bin to PATH.",
                 major, major, fatinspect_version_text(packaged).s, major);
    else
        SENTENCE(text, "Run `pip install --no-deps 'nvidia-cuda-nvcc%s>=%s,<%u'`.",
                 major < 13 ? fatinspect_words("-cu%u", major).s : "",
                 fatinspect_version_text(packaged).s, major + 1);
}

static void advise_naming(const struct demand *demand, unsigned driver, struct text *text)
{
    struct label list;
    struct text gpus = text_in(list.s, sizeof list.s);
    for (unsigned minor = 0; minor < MINORS; minor++)
        if (demand->old_drivers[minor] && demand->old_drivers[minor] < driver)
            fatinspect_text_join(&gpus, ",", "sm_%u", demand->arch / 10 * 10 + minor);
    SENTENCE(text,
             "The cubin would be loaded on %s. If the file will only run there with %s or later, "
             "you can add `--gpu %s --driver %s` instead.",
             list.s, fatinspect_driver_text(driver).s, list.s, fatinspect_driver_option(driver).s);
}

static bool fail_for_compiler(const struct compilers *compilers, const struct demand *demand,
                              const struct program *nearest, enum misfit misfit,
                              fatinspect_error **error)
{
    char message[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(message, sizeof message);
    fatinspect_text_add(&text, "for sm_%u it needs %s of CUDA %s or later, ", demand->arch,
                        demand->is_link ? "ptxas and nvlink" : "ptxas",
                        fatinspect_version_text(least_release(demand)).s);
    if (!nearest)
        fatinspect_text_add(&text, "and no ptxas was found.");
    else
        fatinspect_text_add(&text, "but ptxas %s (%.400s) ", nearest->version.s, nearest->path);
    bool is_for_named = misfit == TOO_NEW_FOR_NAMED_DRIVER;
    if (is_for_named || misfit == TOO_NEW_FOR_OLD_DRIVERS)
        fatinspect_text_add(
            &text, "makes code that %s cannot load%s.",
            fatinspect_driver_text(is_for_named ? demand->named_driver.cuda : oldest_driver(demand))
                .s,
            is_for_named ? "" : ", and the file runs with that driver now");
    else if (nearest)
        fatinspect_text_add(&text, "%s.",
                            misfit == TOO_OLD     ? "is too old"
                            : misfit == LACKS_GPU ? "no longer supports that GPU"
                                                  : "has no nvlink of the same release");
    advise_install(compilers, demand, &text);
    if (!compilers->named)
        SENTENCE(&text, "If you have a suitable ptxas in another place, name it with --ptxas.");
    if (nearest && misfit == TOO_NEW_FOR_OLD_DRIVERS)
        advise_naming(demand, fatinspect_toolkit_floor(nearest->release), &text);
    return FAIL(error, FATINSPECT_NOT_COMPILED, "%s", message);
}

bool fatinspect_compiler_for(struct compilers *compilers, const struct demand *demand,
                             struct compiler *chosen, fatinspect_error **error)
{
    if (!find(compilers, &compilers->ptxas, error) ||
        (demand->is_link && !find(compilers, &compilers->nvlink, error)))
        return false;
    struct compiler best = {0};
    enum misfit least = TOO_OLD;
    FOR_EACH (ptxas, compilers->ptxas.list) {
        struct compiler compiler = {ptxas};
        FOR_EACH (nvlink, compilers->nvlink.list)
            if (demand->is_link && !compiler.nvlink && nvlink->release == ptxas->release)
                compiler.nvlink = nvlink;
        enum misfit misfit = misfit_of(demand, ptxas->release, compiler.nvlink);
        if (!best.ptxas || misfit > least ||
            (misfit == least && is_better(demand, ptxas->release, best.ptxas->release))) {
            best = compiler;
            least = misfit;
        }
    }
    *chosen = best;
    return least == FITS || fail_for_compiler(compilers, demand, best.ptxas, least, error);
}
