#include "doctor/loader.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define LEVEL_FOLDER "glibc-hwcaps/x86-64-v"

enum {
    MOST_ANCESTORS = 1024 /* whose RPATH is tried for one library */
};

struct search {
    struct loader *loader;
    struct binary *user;
    const char *name;
    unsigned machine; /* 0 for any */
    struct hit hit;
};

#if defined(__x86_64__)

#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* From 1 to 4. The loader prefers a library that is built for the highest that this CPU has.
 * The wheel's compiler cannot link __builtin_cpu_supports(). */
static unsigned x86_level(void)
{
    enum {
        AVX_REGISTERS = 0x06,
        AVX512_REGISTERS = 0xe0
    };
    unsigned unused;
    unsigned basic = 0;
    unsigned extended = 0;
    unsigned saved = 0; /* the registers that the kernel lets programs use */
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
    if (basic & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    if (!has_all(basic, bit_SSE4_2 | bit_POPCNT))
        return 1;
    if (!has_all(saved, AVX_REGISTERS) || !has_all(extended, bit_AVX2 | bit_BMI2) ||
        !has_all(basic, bit_FMA))
        return 2;
    unsigned avx512 = bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | (unsigned)bit_AVX512VL;
    return has_all(saved, AVX512_REGISTERS) && has_all(extended, avx512) ? 4 : 3;
}

#else

static unsigned x86_level(void)
{
    return 1;
}

#endif

/* The loader passes over libraries for other processors. */
static bool try_file(struct search *search, const char *path, const char *through)
{
    const struct root *root = search->loader->diagnosis->root;
    unsigned machine = fatinspect_elf_machine(root, path);
    if (!machine || (search->machine && machine != search->machine))
        return false;
    struct path folder = fatinspect_root_resolve(root, fatinspect_path_folder(path).s);
    search->hit = (struct hit){
        fatinspect_path("%s/%s", equal(folder.s, "/") ? "" : folder.s, base_name(path)), through};
    return true;
}

static bool try_folder(struct search *search, const char *folder, const char *through)
{
    bool has_levels = fatinspect_root_has(search->loader->diagnosis->root, folder, "glibc-hwcaps");
    for (unsigned level = has_levels ? x86_level() : 1; level > 1; level--)
        if (try_file(search,
                     fatinspect_path("%s/" LEVEL_FOLDER "%u/%s", folder, level, search->name).s,
                     through))
            return true;
    return try_file(search, fatinspect_path("%s/%s", folder, search->name).s, through);
}

/* Debian and its relatives keep libraries by processor; the others in lib64. */
static struct path library_folder(const struct search *search)
{
    struct path debian =
        fatinspect_path("lib/%s-linux-gnu", search->machine == EM_AARCH64 ? "aarch64" : "x86_64");
    return fatinspect_root_has(search->loader->diagnosis->root, "", debian.s)
               ? debian
               : (struct path){"lib64"};
}

/* Moves past "$NAME" or "${NAME}". */
static bool take_token(const char **text, const char *name)
{
    struct path braced = fatinspect_path("${%s}", name);
    const char *bare_end = starts_with(*text + 1, name) ? *text + 1 + strlen(name) : NULL;
    if (starts_with(*text, braced.s))
        *text += strlen(braced.s);
    else if (bare_end && !is_letter(*bare_end) && !is_digit(*bare_end) && *bare_end != '_')
        *text = bare_end;
    else
        return false;
    return true;
}

/* `holder` is the binary that the path belongs to, and may be NULL. */
static struct path expand(const struct search *search, const struct binary *holder,
                          const char *path)
{
    struct path expanded;
    struct text text = text_in(expanded.s, sizeof expanded.s);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): so the system gives it */
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    while (*path) {
        size_t plain = strcspn(path, "$");
        fatinspect_text_add(&text, "%.*s", (int)plain, path);
        path += plain;
        if (!*path)
            break;
        if (holder && take_token(&path, "ORIGIN"))
            fatinspect_text_add(&text, "%s", fatinspect_path_folder(holder->path).s);
        else if (take_token(&path, "LIB"))
            fatinspect_text_add(&text, "%s", library_folder(search).s);
        else if (platform && take_token(&path, "PLATFORM"))
            fatinspect_text_add(&text, "%s", platform);
        else
            fatinspect_text_add(&text, "%c", *path++);
    }
    return fatinspect_diagnosis_absolute(search->loader->diagnosis, expanded.s);
}

static bool try_built_in(struct search *search, const struct binary *holder, const char *list,
                         const char *through)
{
    list = list && *list ? list : NULL;
    for (struct path folder; fatinspect_path_next(&list, ":", &folder);)
        if (try_folder(search, expand(search, holder, folder.s).s, through))
            return true;
    return false;
}

static bool try_variable(struct search *search)
{
    const struct diagnosis *diagnosis = search->loader->diagnosis;
    const char *list = fatinspect_diagnosis_variable(diagnosis, "LD_LIBRARY_PATH");
    for (struct path folder; fatinspect_path_next(&list, ":;", &folder);)
        if (try_folder(search, expand(search, diagnosis->program, folder.s).s, "LD_LIBRARY_PATH")) {
            search->hit.entry = fatinspect_path("%s", *folder.s ? folder.s : "the empty entry");
            return true;
        }
    return false;
}

/* A preloaded library serves whoever asks for its soname, or for the name it was loaded by. */
static bool try_preloads(struct search *search)
{
    FOR_EACH (preload, search->loader->preloads) {
        const fatinspect_file *file = preload->binary->file;
        const char *soname = file ? file->layout.linkage.soname : NULL;
        if ((equal(preload->entry, search->name) || (soname && equal(soname, search->name))) &&
            try_file(search, preload->binary->path, preload->through)) {
            search->hit.entry = fatinspect_path("%s", preload->entry);
            return true;
        }
    }
    return false;
}

static bool try_cache(struct search *search)
{
    const struct contents *cache = &search->loader->system.cache;
    for (unsigned level = x86_level(); level; level--) {
        const char *path;
        for (uint64_t i = 0; (path = fatinspect_next_cached_library(cache, search->name, &i));) {
            const char *mark = strstr(path, LEVEL_FOLDER);
            unsigned its_level = mark ? (unsigned)(mark[strlen(LEVEL_FOLDER)] - '0') : 1;
            if (its_level == level && try_file(search, path, "ld.so.cache"))
                return true;
        }
    }
    return false;
}

static bool try_system(struct search *search)
{
    if (try_cache(search))
        return true;
    FOR_EACH (folder, search->loader->system.configured)
        if (try_folder(search, *folder, "ld.so.conf"))
            return true;
    return try_built_in(search, NULL, "/$LIB:/usr/$LIB:/lib:/usr/lib", "the system's folders");
}

static const struct linkage *linkage_of(const struct binary *binary)
{
    static const struct linkage none;
    return binary && binary->file ? &binary->file->layout.linkage : &none;
}

static bool try_rpath_of(struct search *search, const struct binary *holder)
{
    const struct linkage *linkage = linkage_of(holder);
    return !linkage->runpath &&
           try_built_in(search, holder, linkage->rpath,
                        holder == search->user ? "RPATH" : "the RPATH of what loads it");
}

/*
 * The RPATH of the user, then of what loaded that, and so on up to the program. Which of several
 * users comes first is not known, so any of them counts.
 */
static bool try_rpaths(struct search *search)
{
    if (linkage_of(search->user)->runpath)
        return false;
    struct binary *queue[MOST_ANCESTORS];
    size_t count = 0;
    size_t stamp = ++search->loader->diagnosis->searches;
    if (search->user)
        queue[count++] = search->user;
    for (size_t i = 0; i < count; i++) {
        if (try_rpath_of(search, queue[i]))
            return true;
        for (const struct user_list *item = queue[i]->users; item && count < MOST_ANCESTORS;
             item = item->next)
            if (item->user->last_search != stamp) {
                item->user->last_search = stamp;
                queue[count++] = item->user;
            }
    }
    bool is_program = search->user && !fatinspect_is_library_name(base_name(search->user->path));
    return !is_program && try_rpath_of(search, search->loader->diagnosis->program);
}

static bool try_runpath(struct search *search)
{
    return try_built_in(search, search->user, linkage_of(search->user)->runpath, "RUNPATH");
}

static struct search search_for(struct loader *loader, struct binary *user, const char *name)
{
    struct binary_place place = place_of(loader->diagnosis, user ? user->source : "");
    return (struct search){loader, user, name, fatinspect_elf_machine(place.root, place.path)};
}

/* A name with a slash in it is a path, and is not searched for. */
static bool is_path(struct search *search)
{
    if (!strchr(search->name, '/'))
        return false;
    try_file(search, expand(search, search->user, search->name).s, "its path");
    return true;
}

struct hit fatinspect_loader_find(struct loader *loader, struct binary *user, const char *name)
{
    struct search search = search_for(loader, user, name);
    if (!is_path(&search) && !try_preloads(&search) && !try_rpaths(&search) &&
        !try_variable(&search) && !try_runpath(&search))
        try_system(&search);
    return search.hit;
}

struct hit fatinspect_loader_find_own(struct loader *loader, struct binary *user, const char *name)
{
    struct search search = search_for(loader, user, name);
    if (!is_path(&search) && !try_rpaths(&search))
        try_runpath(&search);
    return search.hit;
}

static bool add_preloads(struct loader *loader, const char *list, const char *through)
{
    struct diagnosis *diagnosis = loader->diagnosis;
    for (struct path item; fatinspect_path_next(&list, ": \t\n", &item);) {
        struct hit hit = fatinspect_loader_find(loader, diagnosis->program, item.s);
        struct binary *binary = NULL;
        if (*hit.path.s && !fatinspect_gather_binary(diagnosis, hit.path.s, NULL, &binary))
            return false;
        if (!binary)
            continue;
        binary->in_use = true;
        struct preload preload = {binary, through, fatinspect_diagnosis_copy(diagnosis, item.s)};
        if (!preload.entry || !PUSH(loader->preloads, preload, diagnosis->error))
            return false;
    }
    return true;
}

bool fatinspect_loader_begin(struct loader *loader, struct diagnosis *diagnosis)
{
    *loader = (struct loader){diagnosis};
    char listed[PATH_MAX];
    fatinspect_root_peek(diagnosis->root, "/etc/ld.so.preload", listed, sizeof listed);
    return fatinspect_system_libraries_read(&loader->system, diagnosis) &&
           add_preloads(loader, fatinspect_diagnosis_variable(diagnosis, "LD_PRELOAD"),
                        "LD_PRELOAD") &&
           add_preloads(loader, listed, "/etc/ld.so.preload") &&
           fatinspect_open_binaries(diagnosis);
}

void fatinspect_loader_end(struct loader *loader)
{
    fatinspect_system_libraries_release(&loader->system);
    free(loader->preloads.items);
}
