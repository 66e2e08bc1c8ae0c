#include "core/index/slim_mark.h"

#include "core/base/text.h"

#define OWNER "fatinspect"

enum {
    AT_OWNER_SIZE = 0,
    AT_CONTENTS_SIZE = 4,
    AT_VERSION = 8, /* the note's type */
    AT_OWNER = 12,
    AT_FLAGS = 24,
    AT_FATBIN_COUNT = 28,
    AT_ARCH_COUNT = 32,
    AT_ARCHS = 36,
    LIST_SIZES = 8, /* the bytes that the two sizes of a list take */
    NEWEST_VERSION = 2
};

enum {
    IS_OF_OBJECT = 1 << 0,
    LACKS_LISTS = 1 << 1
};

static uint64_t size_of_rows(const struct slim_mark *mark)
{
    return (uint64_t)mark->fatbin_count * (1 + mark->arch_count);
}

static uint64_t end_of_rows(const struct slim_mark *mark)
{
    return round_up(AT_ARCHS + 4 * mark->arch_count + size_of_rows(mark), 4);
}

static bool read_lists(const struct source *section, uint64_t offset, struct slim_mark *mark,
                       struct arena *arena, fatinspect_error **error)
{
    size_t table_size = LIST_SIZES * mark->fatbin_count;
    uint8_t *raw = fatinspect_arena_alloc(arena, table_size + 1, 1, error);
    mark->lists = fatinspect_arena_alloc(arena, mark->fatbin_count + 1, sizeof *mark->lists, error);
    if (!raw || !mark->lists ||
        !fatinspect_source_read(section, end_of_rows(mark), raw, table_size, error))
        return false;
    struct bytes table = {raw, table_size};
    uint64_t at = end_of_rows(mark) + table_size;
    for (size_t i = 0; i < mark->fatbin_count; at += mark->lists[i++].stored_size)
        mark->lists[i] = (struct removed_list){u32_at(table, LIST_SIZES * i),
                                               u32_at(table, LIST_SIZES * i + 4), offset + at};
    return at <= section->size ||
           DAMAGED(error, offset, "the mark that `slim` left in it is cut short");
}

/* A linker joins the notes of its objects, of which only the first is read. */
bool fatinspect_slim_mark_read(const struct source *file, struct extent place,
                               struct slim_mark *mark, struct arena *arena,
                               fatinspect_error **error)
{
    struct source section = source_part(file, place.offset, place.size);
    uint8_t raw[AT_ARCHS + 4 * MOST_SLIM_GPUS];
    struct bytes note;
    if (!fatinspect_source_peek(&section, 0, section.size, raw, sizeof raw, &note, error))
        return false;
    char list[MOST_SLIM_GPUS * 16];
    struct text text = text_in(list, sizeof list);
    uint32_t version = u32_at(note, AT_VERSION);
    if (version && version <= NEWEST_VERSION && u32_at(note, AT_ARCH_COUNT) <= MOST_SLIM_GPUS)
        mark->arch_count = u32_at(note, AT_ARCH_COUNT);
    for (size_t i = 0; i < mark->arch_count; i++) {
        mark->archs[i] = u32_at(note, AT_ARCHS + 4 * i);
        fatinspect_text_join(&text, ", ", "sm_%u", mark->archs[i]);
    }
    if (!(mark->gpus = fatinspect_arena_copy(arena, *list ? list : "other GPUs", error)))
        return false;

    uint32_t flags = u32_at(note, AT_FLAGS);
    mark->lacks_lists = version != NEWEST_VERSION || (flags & LACKS_LISTS);
    if (!mark->arch_count || (flags & IS_OF_OBJECT) != mark->is_of_object ||
        u32_at(note, AT_FATBIN_COUNT) != mark->fatbin_count ||
        section.size != (uint64_t)AT_FLAGS + u32_at(note, AT_CONTENTS_SIZE))
        return true;
    mark->rows = fatinspect_arena_alloc(arena, size_of_rows(mark) + 1, 1, error);
    return mark->rows &&
           fatinspect_source_read(&section, AT_ARCHS + 4 * mark->arch_count, mark->rows,
                                  size_of_rows(mark), error) &&
           (version == 1 || read_lists(&section, place.offset, mark, arena, error));
}

bool fatinspect_slim_mark_write(const struct slim_mark *mark, struct arena *arena,
                                struct bytes *section, fatinspect_error **error)
{
    uint64_t at = end_of_rows(mark) + LIST_SIZES * mark->fatbin_count;
    uint64_t size = at;
    for (size_t i = 0; mark->lists && i < mark->fatbin_count; i++)
        size += mark->lists[i].stored_size;
    size = round_up(size, 4);
    uint8_t *note = fatinspect_arena_alloc(arena, size, 1, error);
    if (!note)
        return false;
    put_integer(note + AT_OWNER_SIZE, sizeof OWNER, 4);
    put_integer(note + AT_CONTENTS_SIZE, size - AT_FLAGS, 4);
    put_integer(note + AT_VERSION, NEWEST_VERSION, 4);
    memcpy(note + AT_OWNER, OWNER, sizeof OWNER);
    put_integer(note + AT_FLAGS,
                (mark->is_of_object ? IS_OF_OBJECT : 0U) | (mark->lacks_lists ? LACKS_LISTS : 0U),
                4);
    put_integer(note + AT_FATBIN_COUNT, mark->fatbin_count, 4);
    put_integer(note + AT_ARCH_COUNT, mark->arch_count, 4);
    for (size_t i = 0; i < mark->arch_count; i++)
        put_integer(note + AT_ARCHS + 4 * i, mark->archs[i], 4);
    memcpy(note + AT_ARCHS + 4 * mark->arch_count, mark->rows, size_of_rows(mark));
    for (size_t i = 0; mark->lists && i < mark->fatbin_count; i++) {
        const struct removed_list *list = &mark->lists[i];
        put_integer(note + end_of_rows(mark) + LIST_SIZES * i, list->stored_size, 4);
        put_integer(note + end_of_rows(mark) + LIST_SIZES * i + 4, list->size, 4);
        if (list->stored_size)
            memcpy(note + at, list->frame, list->stored_size);
        at += list->stored_size;
    }
    *section = (struct bytes){note, size};
    return true;
}

bool fatinspect_slim_mark_reorder(const struct source *file, const struct slim_mark *mark,
                                  const size_t *places, struct slim_mark *copy, struct arena *arena,
                                  fatinspect_error **error)
{
    *copy = *mark;
    copy->rows = fatinspect_arena_alloc(arena, size_of_rows(mark), 1, error);
    copy->lists = fatinspect_arena_alloc(arena, mark->fatbin_count, sizeof *copy->lists, error);
    if (!copy->rows || !copy->lists)
        return false;
    for (size_t i = 0; i < mark->fatbin_count; i++) {
        memcpy(mark_row(copy, places[i]), mark_row(mark, i), 1 + mark->arch_count);
        if (!mark->lists || !mark->lists[i].stored_size)
            continue;
        struct removed_list list = mark->lists[i];
        uint8_t *frame = fatinspect_arena_alloc(arena, list.stored_size, 1, error);
        if (!frame || !fatinspect_source_read(file, list.offset, frame, list.stored_size, error))
            return false;
        list.frame = frame;
        copy->lists[places[i]] = list;
    }
    return true;
}
