#include "index/slim_mark.h"

#include "base/text.h"

#define OWNER "fatinspect"

enum {
    AT_OWNER_SIZE = 0,
    AT_CONTENTS_SIZE = 4,
    AT_VERSION = 8, /* the note's type */
    AT_OWNER = 12,
    AT_IS_OF_OBJECT = 24,
    AT_FATBIN_COUNT = 28,
    AT_ARCH_COUNT = 32,
    AT_ARCHS = 36,
    VERSION_1 = 1
};

static uint64_t size_of_rows(const struct slim_mark *mark)
{
    return (uint64_t)mark->fatbin_count * (1 + mark->arch_count);
}

/* A linker joins the notes of its objects, of which only the first is read. */
bool fatinspect_slim_mark_read(const struct source *section, struct slim_mark *mark,
                               struct arena *arena, fatinspect_error **error)
{
    uint8_t raw[AT_ARCHS + 4 * MOST_SLIM_GPUS];
    struct bytes note;
    if (!fatinspect_source_peek(section, 0, section->size, raw, sizeof raw, &note, error))
        return false;
    char list[MOST_SLIM_GPUS * 16];
    struct text text = text_in(list, sizeof list);
    if (u32_at(note, AT_VERSION) == VERSION_1 && u32_at(note, AT_ARCH_COUNT) <= MOST_SLIM_GPUS)
        mark->arch_count = u32_at(note, AT_ARCH_COUNT);
    for (size_t i = 0; i < mark->arch_count; i++) {
        mark->archs[i] = u32_at(note, AT_ARCHS + 4 * i);
        fatinspect_text_join(&text, ", ", "sm_%u", mark->archs[i]);
    }
    if (!(mark->gpus = fatinspect_arena_copy(arena, *list ? list : "other GPUs", error)))
        return false;

    uint64_t rows_at = AT_ARCHS + 4 * mark->arch_count;
    if (!mark->arch_count || u32_at(note, AT_IS_OF_OBJECT) != mark->is_of_object ||
        u32_at(note, AT_FATBIN_COUNT) != mark->fatbin_count ||
        section->size != round_up(rows_at + size_of_rows(mark), 4))
        return true;
    mark->rows = fatinspect_arena_alloc(arena, size_of_rows(mark) + 1, 1, error);
    return mark->rows &&
           fatinspect_source_read(section, rows_at, mark->rows, size_of_rows(mark), error);
}

bool fatinspect_slim_mark_write(const struct slim_mark *mark, struct arena *arena,
                                struct bytes *section, fatinspect_error **error)
{
    uint64_t rows_at = AT_ARCHS + 4 * mark->arch_count;
    uint64_t size = round_up(rows_at + size_of_rows(mark), 4);
    uint8_t *note = fatinspect_arena_alloc(arena, size, 1, error);
    if (!note)
        return false;
    put_integer(note + AT_OWNER_SIZE, sizeof OWNER, 4);
    put_integer(note + AT_CONTENTS_SIZE, size - AT_IS_OF_OBJECT, 4);
    put_integer(note + AT_VERSION, VERSION_1, 4);
    memcpy(note + AT_OWNER, OWNER, sizeof OWNER);
    put_integer(note + AT_IS_OF_OBJECT, mark->is_of_object, 4);
    put_integer(note + AT_FATBIN_COUNT, mark->fatbin_count, 4);
    put_integer(note + AT_ARCH_COUNT, mark->arch_count, 4);
    for (size_t i = 0; i < mark->arch_count; i++)
        put_integer(note + AT_ARCHS + 4 * i, mark->archs[i], 4);
    memcpy(note + rows_at, mark->rows, size_of_rows(mark));
    *section = (struct bytes){note, size};
    return true;
}
