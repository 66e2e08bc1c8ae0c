/* Input in read-only memory that is followed by an unreadable page. This also tests libelf. */
#include "exercise.h"
#include "samples.h"
#include "suite.h"

#include <sys/mman.h>
#include <unistd.h>

static struct outcome exercise_guarded(struct blob bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t room = (bytes.size / page + 1) * page;
    uint8_t *pages =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    const void *data = memcpy(pages + room - bytes.size, bytes.data, bytes.size);
    REQUIRE(mprotect(pages, room, PROT_READ) == 0 && mprotect(pages + room, page, PROT_NONE) == 0);
    struct outcome outcome = exercise_memory(data, bytes.size, &small_limits);
    munmap(pages, room + page);
    return outcome;
}

/* Trailing zeros move the start through each alignment, for the formats that allow them. */
START_TEST(reads_the_same)
{
    struct blob bytes = sample_at(_i).bytes;
    for (size_t extra = 0; extra < 8; extra += 3) {
        struct blob longer = joined(bytes, blob_of(NULL, extra));
        ck_assert_uint_eq(exercise_guarded(longer).digest,
                          exercise_memory(longer.data, longer.size, &small_limits).digest);
    }
}
END_TEST

START_TEST(an_archive_index_without_its_last_nul_is_not_read_past)
{
    struct blob archive = MEMBERS(archive_of, {"a.o", text_blob("")});
    archive.size = offset_of(archive, "a.o/");
    archive.data[archive.size - 1] = 'x';
    ck_assert(met(exercise_guarded(archive), FATINSPECT_DAMAGED));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_the_same, 0, sample_count);
    tcase_add_test(tests, an_archive_index_without_its_last_nul_is_not_read_past);
}
