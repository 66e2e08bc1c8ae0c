#include "core/host/elf_handle.h"

#include "core/base/array.h"
#include "core/base/error.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

bool fatinspect_elf_failed(const char *what, fatinspect_error **error)
{
    if (errno == ENOMEM)
        return allocated(NULL, error);
    if (errno == EIO)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    const char *cause = elf_errmsg(0);
    return DAMAGED(error, NO_OFFSET, "%s (%s)", what, cause ? cause : "invalid data");
}

static bool is_whole_file(const struct source *source)
{
    return source->kind == SOURCE_FILE && source->size == (uint64_t)source->identity.size;
}

bool fatinspect_elf_provide(struct elf_handle *handle, uint64_t offset, uint64_t size,
                            fatinspect_error **error)
{
    const struct source *source = handle->source;
    if (!handle->partial_copy || offset >= source->size || !size)
        return true;
    size = MIN(size, source->size - offset);
    size_t into_page = (size_t)(offset % (uint64_t)sysconf(_SC_PAGESIZE));
    char *place = handle->partial_copy + offset;
    if (mprotect(place - into_page, into_page + (size_t)size, PROT_READ | PROT_WRITE) != 0)
        return allocated(NULL, error);
    return fatinspect_source_read(source, offset, place, (size_t)size, error);
}

/* How many sections an ELF file claims, where the count is too large for its header. */
static size_t extended_section_count(const struct elf_handle *handle)
{
    size_t count = 0;
    Elf *elf = elf_memory(handle->partial_copy, (size_t)handle->source->size);
    if (elf_getshdrnum(elf, &count) != 0)
        count = 0;
    elf_end(elf);
    return count;
}

/* libelf looks at this table as it opens a file. A bad header is left for it to report then. */
static bool provide_section_table(struct elf_handle *handle, fatinspect_error **error)
{
    GElf_Ehdr header;
    errno = 0;
    Elf *start = elf_memory(handle->partial_copy, MIN(handle->source->size, sizeof(Elf64_Ehdr)));
    bool is_elf = elf_kind(start) == ELF_K_ELF && gelf_getehdr(start, &header);
    elf_end(start);
    if (!is_elf)
        return errno != ENOMEM || allocated(NULL, error);

    uint64_t sections = header.e_shnum;
    if (header.e_shoff && !sections) {
        if (!fatinspect_elf_provide(handle, header.e_shoff, sizeof(Elf64_Shdr), error))
            return false;
        sections = extended_section_count(handle);
    }
    return fatinspect_elf_provide(handle, header.e_shoff, sections * sizeof(Elf64_Shdr), error);
}

/* Memory that cannot be written takes up none, even where the system does not overcommit. */
static bool start_partial_copy(struct elf_handle *handle, fatinspect_error **error)
{
    uint64_t size = handle->source->size;
    void *pages = size > SIZE_MAX / 2
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return allocated(NULL, error);
    handle->partial_copy = pages;
    return fatinspect_elf_provide(handle, 0, sizeof(Elf64_Ehdr), error) &&
           provide_section_table(handle, error);
}

bool fatinspect_elf_begin(struct elf_handle *handle, const struct source *source,
                          fatinspect_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    *handle = (struct elf_handle){.source = source};
    if (source->kind != SOURCE_MEMORY && !is_whole_file(source) &&
        !start_partial_copy(handle, error))
        return false;

    errno = 0;
    /* libelf takes writable memory, but writes only when asked to change something. */
    if (handle->partial_copy)
        handle->elf = elf_memory(handle->partial_copy, (size_t)source->size);
    else if (source->kind == SOURCE_MEMORY)
        handle->elf = elf_memory((char *)source->memory + source->base, (size_t)source->size);
    else
        handle->elf = elf_begin(source->fd, ELF_C_READ, NULL);
    /* After a failed read, libelf may go on as if the file were no ELF, or had no sections. */
    return (handle->elf && errno != EIO) ||
           fatinspect_elf_failed("its headers are cut short or corrupt", error);
}

void fatinspect_elf_end(struct elf_handle *handle)
{
    elf_end(handle->elf);
    if (handle->partial_copy)
        munmap(handle->partial_copy, (size_t)handle->source->size);
}
