#include "doctor/facts/loader.h"

#include <elf.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define LEVEL_FOLDER "glibc-hwcaps/x86-64-v"

enum {
    CACHE_COUNT_AT = 20,
    CACHE_HEADER_SIZE = 48,
    CACHE_ENTRY_SIZE = 24,
    CACHE_NAME_AT = 4,
    CACHE_PATH_AT = 8,
    MOST_CONFIGS = 256,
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

/* An older table may come first; offsets count from the header of the current one. */
const char *fatinspect_next_cached_library(const struct contents *cache, const char *name,
                                           uint64_t *index)
{
    const char *start =
        cache->data ? memmem(cache->data, cache->size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
    if (!start)
        return NULL;
    struct bytes table = {(const uint8_t *)start, cache->size - (size_t)(start - cache->data)};
    struct bytes entry;
    while (*index < u32_at(table, CACHE_COUNT_AT) &&
           bytes_slice(table, CACHE_HEADER_SIZE + (*index)++ * CACHE_ENTRY_SIZE, CACHE_ENTRY_SIZE,
                       &entry)) {
        uint32_t path = u32_at(entry, CACHE_PATH_AT);
        if (bytes_match(table, u32_at(entry, CACHE_NAME_AT), name, strlen(name) + 1) &&
            path < table.size)
            return start + path;
    }
    return NULL;
}

static bool try_cache(struct search *search)
{
    const struct contents *cache = &search->loader->cache;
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
    FOR_EACH (folder, search->loader->configured)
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
                        holder == search->user ? "RPATH" : "the RPATH of the file that loads it");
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
        search.hit.is_systems = try_system(&search);
    return search.hit;
}

struct hit fatinspect_loader_find_own(struct loader *loader, struct binary *user, const char *name)
{
    struct search search = search_for(loader, user, name);
    if (!is_path(&search) && !try_rpaths(&search))
        try_runpath(&search);
    return search.hit;
}

/* ---- What the loader reads when it starts ---- */

static bool include_configs(struct loader *loader, const char *pattern)
{
    struct diagnosis *diagnosis = loader->diagnosis;
    struct path full = fatinspect_path("%s%s", *pattern == '/' ? "" : "/etc/", pattern);
    struct path parent = fatinspect_root_resolve(diagnosis->root, fatinspect_path_folder(full.s).s);
    struct folder folder = {0};
    bool ok =
        !*parent.s || fatinspect_root_list(diagnosis->root, parent.s, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries) {
        if (!ok || loader->configs.count >= MOST_CONFIGS ||
            fnmatch(base_name(full.s), entry->name, 0))
            continue;
        const char *path = DIAGNOSIS_TEXT(diagnosis, "%s/%s", parent.s, entry->name);
        ok = path && PUSH(loader->configs, path, diagnosis->error);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

static bool read_config(struct loader *loader, const char *path)
{
    struct diagnosis *diagnosis = loader->diagnosis;
    struct contents config;
    bool ok = fatinspect_root_read(diagnosis->root, path, &config, diagnosis->error);
    char *rest = config.data;
    for (char *line; ok && (line = fatinspect_next_line(&rest));) {
        line += strspn(line, " \t");
        bool includes = starts_with(line, "include") && is_space(line[strlen("include")]);
        if (includes)
            line += strlen("include") + strspn(line + strlen("include"), " \t");
        line[strcspn(line, "# \t")] = '\0';
        const char *folder = NULL;
        if (includes)
            ok = include_configs(loader, line);
        else if (*line == '/')
            ok = (folder = fatinspect_diagnosis_copy(diagnosis, line)) &&
                 PUSH(loader->configured, folder, diagnosis->error);
    }
    free(config.data);
    return ok;
}

static bool read_system(struct loader *loader)
{
    struct diagnosis *diagnosis = loader->diagnosis;
    /*
     * NVIDIA's runtime makes a container's cache anew from ld.so.conf; Apptainer does not. Of a
     * folder or a bare SquashFS we do not know what starts it.
     */
    bool is_made_anew = diagnosis->container && diagnosis->container->kind == CONTAINER_IMAGE;
    bool ok = (is_made_anew || fatinspect_root_read(diagnosis->root, "/etc/ld.so.cache",
                                                    &loader->cache, diagnosis->error)) &&
              (!diagnosis->is_image || is_sif(diagnosis) || read_config(loader, "/etc/ld.so.conf"));
    for (size_t i = 0; ok && i < loader->configs.count; i++)
        ok = read_config(loader, loader->configs.items[i]);
    return ok;
}

static bool add_preloads(struct loader *loader, const char *list, const char *through)
{
    struct diagnosis *diagnosis = loader->diagnosis;
    for (struct path item; fatinspect_path_next(&list, ": \t\n", &item);) {
        struct hit hit = fatinspect_loader_find(loader, diagnosis->program, item.s);
        struct binary *binary;
        if (!fatinspect_gather_binary(diagnosis, hit.path.s, &binary))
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
    return read_system(loader) &&
           add_preloads(loader, fatinspect_diagnosis_variable(diagnosis, "LD_PRELOAD"),
                        "LD_PRELOAD") &&
           add_preloads(loader, listed, "/etc/ld.so.preload") &&
           fatinspect_open_binaries(diagnosis);
}

void fatinspect_loader_end(struct loader *loader)
{
    free(loader->cache.data);
    free(loader->configs.items);
    free(loader->configured.items);
    free(loader->preloads.items);
}
