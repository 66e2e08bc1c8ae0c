#include "doctor/nvcc.h"

#include "core/target/release.h"

#include <stdlib.h>

#define BANNER "Cuda compilation tools, release "
#define HEADER_MACRO "#define CUDA_VERSION "

unsigned fatinspect_banner_version(const struct root *root, const char *path)
{
    struct label banner = fatinspect_text_after(root, path, BANNER);
    const char *digits = banner.s;
    unsigned parts[2] = {0};
    bool is_version =
        fatinspect_read_dotted(&digits, parts, 2) == 2 && parts[0] < 100 && parts[1] < 10;
    return is_version ? VERSION(parts[0], parts[1]) : 0;
}

/* The compiler that a wrapper script names; else empty. */
static struct path wrapped_by(const struct diagnosis *diagnosis, const char *path)
{
    char script[LONGEST_SCRIPT];
    fatinspect_root_peek(diagnosis->root, path, script, sizeof script);
    const char *text = starts_with(script, "#!") ? script : NULL;
    struct path wrapped = {""};
    for (struct path named; fatinspect_script_path(&text, &named);)
        if (ends_with(named.s, "/nvcc"))
            wrapped = named;
    return wrapped;
}

static unsigned header_version(const struct diagnosis *diagnosis, const char *compiler)
{
    struct path bin = fatinspect_path_folder(fatinspect_root_resolve(diagnosis->root, compiler).s);
    struct path header = fatinspect_path("%s/../include/cuda.h", bin.s);
    unsigned long number =
        strtoul(fatinspect_text_after(diagnosis->root, header.s, HEADER_MACRO).s, NULL, 10);
    return number < VERSION(100, 0) ? (unsigned)number : 0;
}

static unsigned version_of(const struct diagnosis *diagnosis, const char *path)
{
    unsigned version = fatinspect_banner_version(diagnosis->root, path);
    if (!version)
        version = fatinspect_banner_version(diagnosis->root, wrapped_by(diagnosis, path).s);
    return version ? version : header_version(diagnosis, path);
}

static void add_compiler(const struct diagnosis *diagnosis, struct compilers *compilers,
                         struct path path, const char *origin)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, path.s);
    bool is_known =
        compilers->count &&
        equal(real.s, fatinspect_root_resolve(diagnosis->root, compilers->items->path.s).s);
    if (*real.s && !is_known)
        compilers->items[compilers->count++] =
            (struct nvcc){path, origin, version_of(diagnosis, path.s)};
}

/* Once an environment is activated, its own programs come first. */
static struct path on_path(const struct diagnosis *diagnosis)
{
    if (diagnosis->is_image && !diagnosis->knows_variables)
        return (struct path){""};
    if (!diagnosis->is_image && diagnosis->prefix &&
        fatinspect_root_has(diagnosis->root, diagnosis->prefix, "bin/nvcc"))
        return fatinspect_path("%s/bin/nvcc", diagnosis->prefix);
    return fatinspect_diagnosis_which(diagnosis, "nvcc");
}

void fatinspect_find_compilers(const struct diagnosis *diagnosis, struct compilers *compilers)
{
    static const char *const usual[] = {"/usr/local/cuda/bin/nvcc", "/usr/bin/nvcc"};
    bool by_home = fatinspect_diagnosis_variable(diagnosis, "CUDA_HOME") != NULL;
    const char *home =
        fatinspect_diagnosis_variable(diagnosis, by_home ? "CUDA_HOME" : "CUDA_PATH");
    compilers->count = 0;
    if (home)
        add_compiler(
            diagnosis, compilers,
            fatinspect_path("%s/bin/nvcc", fatinspect_diagnosis_absolute(diagnosis, home).s),
            by_home ? "from CUDA_HOME" : "from CUDA_PATH");
    add_compiler(diagnosis, compilers, on_path(diagnosis), "on PATH");
    for (size_t i = 0; i < COUNT_OF(usual) && !home && !compilers->count; i++)
        add_compiler(diagnosis, compilers, fatinspect_path("%s", usual[i]), "in its usual place");
}
