#include "doctor/system_libraries.h"

#include <fnmatch.h>
#include <stdlib.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

enum {
    CACHE_COUNT_AT = 20,
    CACHE_HEADER_SIZE = 48,
    CACHE_ENTRY_SIZE = 24,
    CACHE_NAME_AT = 4,
    CACHE_PATH_AT = 8,
    MOST_CONFIGS = 256
};

struct configs {
    ARRAY(const char *) paths;
};

static bool include_configs(struct diagnosis *diagnosis, const char *pattern,
                            struct configs *configs)
{
    struct path full = fatinspect_path("%s%s", *pattern == '/' ? "" : "/etc/", pattern);
    struct path parent = fatinspect_root_resolve(diagnosis->root, fatinspect_path_folder(full.s).s);
    struct folder folder = {0};
    bool ok =
        !*parent.s || fatinspect_root_list(diagnosis->root, parent.s, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries) {
        if (!ok || configs->paths.count >= MOST_CONFIGS ||
            fnmatch(base_name(full.s), entry->name, 0))
            continue;
        const char *path =
            fatinspect_diagnosis_copy(diagnosis, fatinspect_path("%s/%s", parent.s, entry->name).s);
        ok = path && PUSH(configs->paths, path, diagnosis->error);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

static bool read_config(struct system_libraries *system, struct diagnosis *diagnosis,
                        const char *path, struct configs *configs)
{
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
            ok = include_configs(diagnosis, line, configs);
        else if (*line == '/')
            ok = (folder = fatinspect_diagnosis_copy(diagnosis, line)) &&
                 PUSH(system->configured, folder, diagnosis->error);
    }
    free(config.data);
    return ok;
}

bool fatinspect_system_libraries_read(struct system_libraries *system, struct diagnosis *diagnosis)
{
    *system = (struct system_libraries){0};
    struct configs configs = {0};
    /* NVIDIA's runtime makes a container's cache anew, so its sources count. Apptainer does not. */
    bool is_made_anew = diagnosis->is_image && !is_sif(diagnosis);
    bool ok = fatinspect_root_read(diagnosis->root, "/etc/ld.so.cache", &system->cache,
                                   diagnosis->error) &&
              (!is_made_anew || read_config(system, diagnosis, "/etc/ld.so.conf", &configs));
    for (size_t i = 0; ok && i < configs.paths.count; i++)
        ok = read_config(system, diagnosis, configs.paths.items[i], &configs);
    free(configs.paths.items);
    return ok;
}

void fatinspect_system_libraries_release(struct system_libraries *system)
{
    free(system->cache.data);
    free(system->configured.items);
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
