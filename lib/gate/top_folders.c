/* Keeps a baseline valid when the top folder of a tarball changes, as from foo-1.0/ to foo-1.1/. */
#include "core/base/map.h"
#include "gate/baseline.h"
#include "package/scan.h"
#include "report/stable_name.h"

/* Each map has a path by its top folder without the version; or `several`, if versions differ. */
static const char several[] = "";

static struct words key_of(const char *path, struct top_folder top)
{
    return fatinspect_words("%.*s %.*s", (int)top.version_start, path,
                            (int)(top.length - top.version_end), path + top.version_end);
}

static bool note_folder(struct map *folders, const char *path, fatinspect_error **error)
{
    struct top_folder top = fatinspect_versioned_top_folder(path);
    if (!top.length)
        return true;
    const char **slot = (const char **)fatinspect_map_slot(folders, key_of(path, top).s, error);
    if (slot)
        *slot = !*slot || strncmp(*slot, path, top.length + 1) == 0 ? path : several;
    return slot != NULL;
}

/* A line starts with its package. */
static const char *file_in(const char *line)
{
    return strchr(line, ' ') + 1;
}

bool fatinspect_baseline_follow_top_folders(struct baseline *baseline, const fatinspect_scan *scan,
                                            fatinspect_error **error)
{
    struct map listed = {0};
    struct map found = {0};
    bool ok = true;
    FOR_EACH (line, baseline->lines)
        ok = ok && note_folder(&listed, file_in(*line), error);
    FOR_EACH (file, scan->found.files)
        ok = ok && (!(*file)->fatbins.count || note_folder(&found, (*file)->inner_path, error));
    FOR_EACH (line, baseline->lines) {
        const char *file = file_in(*line);
        struct top_folder top = fatinspect_versioned_top_folder(file);
        const char *now = top.length ? fatinspect_map_find(&found, key_of(file, top).s) : NULL;
        if (!ok || !now || now == several ||
            fatinspect_map_find(&listed, key_of(file, top).s) == several)
            continue;
        struct top_folder new_top = fatinspect_versioned_top_folder(now);
        const char *moved = fatinspect_arena_printf(
            &baseline->arena, error, "%.*s%.*s%s", (int)(file + top.version_start - *line), *line,
            (int)(new_top.version_end - new_top.version_start), now + new_top.version_start,
            file + top.version_end);
        ok = moved != NULL;
        *line = ok ? moved : *line;
    }
    baseline->lines.count = fatinspect_sort_distinct(baseline->lines.items, baseline->lines.count);
    fatinspect_map_release(&listed);
    fatinspect_map_release(&found);
    return ok;
}
