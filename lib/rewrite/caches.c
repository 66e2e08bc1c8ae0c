#include "rewrite/caches.h"

#include "core/base/array.h"
#include "core/base/path.h"
#include "core/base/text.h"

#include <unistd.h>

#define CACHE_OF(installer) "the package cache of " installer, true

/* An installer's cache can lie anywhere, so it is known by what it holds. The first row decides. */
static const struct cache_kind kinds[] = {
    {CACHE_OF("conda"), "/pkgs", {"urls.txt"}},
    {CACHE_OF("conda"), NULL, {"urls", "urls.txt"}},
    {CACHE_OF("conda"), NULL, {"info/repodata_record.json"}},
    {CACHE_OF("pixi"), "/pkgs", {"../repodata"}},
    {CACHE_OF("uv"), NULL, {"archive-v0"}},
    {CACHE_OF("pip"), NULL, {"http-v2"}},
    {CACHE_OF("pip"), "/pip", {"wheels"}},
    {CACHE_OF("pip"), "/pip", {"http"}},
    {CACHE_OF("pip"), NULL, {"origin.json", "../../../../../wheels"}},
    {CACHE_OF("Poetry"), "/artifacts", {"../cache/repositories"}},
    {CACHE_OF("PDM"), NULL, {"hashes", "packages"}},
    {"a cache", false, NULL, {"CACHEDIR.TAG"}},
    {"a cache", false, "/.cache"},
    {"a cache", false, "/var/cache"},
};

static bool has(const char *folder, const char *entry)
{
    return !entry || access(fatinspect_path("%s/%s", folder, entry).s, F_OK) == 0;
}

const struct cache_kind *fatinspect_cache_at(const char *folder, const struct cache_kind *around)
{
    if (around && around->is_installers)
        return around;
    /* uv and pixi tag their environments as caches, and Poetry keeps its own in ~/.cache. */
    if (has(folder, "pyvenv.cfg") || has(folder, "conda-meta"))
        return NULL;
    for (const struct cache_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if ((!kind->path_end || ends_with(folder, kind->path_end)) &&
            has(folder, kind->entries[0]) && has(folder, kind->entries[1]))
            return kind->is_installers || !around ? kind : around;
    return around;
}

const struct cache_kind *fatinspect_installers_cache_around(const char *path)
{
    for (struct path above = fatinspect_path("%s", path); *above.s;
         above = fatinspect_path_folder(above.s)) {
        const struct cache_kind *kind = fatinspect_cache_at(above.s, NULL);
        if (kind && kind->is_installers)
            return kind;
    }
    return NULL;
}
