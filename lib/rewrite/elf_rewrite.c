/* Writes a copy of an ELF file with new fatbins. elf_layout.h describes the layout. */
#include "core/index/fatbin_kernels.h"
#include "rewrite/binary.h"
#include "rewrite/elf_layout.h"
#include "rewrite/pointers.h"

struct rewriting {
    struct arena *arena;
    struct elf_tables old;
    struct pointers pointers;
    const struct patchwork *containers;
    struct elf_layout layout;
    size_t old_mark;          /* the index of that section, or 0 */
    struct splices splices;   /* of the step in hand */
    struct patchwork patched; /* the old file, with its addresses changed */
};

/* ---- Addresses ---- */

static void set_word(struct rewriting *job, uint64_t offset, uint64_t value)
{
    struct patchwork word = {job->arena};
    fatinspect_patchwork_add_bytes(&word, &value, sizeof value);
    fatinspect_splice(&job->splices, offset, sizeof value, word);
}

static bool follow_fatbins(struct rewriting *job, fatinspect_error **error)
{
    const uint64_t *shifts = job->layout.shifts;
    const fatinspect_fatbin *fatbins = job->pointers.file->fatbins.items;
    struct read_cache cache;
    struct source source = fatinspect_source_cached(job->old.source, &cache);
    FOR_EACH (pointer, job->pointers.list) {
        uint64_t old;
        if (!fatinspect_source_read(&source, pointer->offset, &old, sizeof old, error))
            return false;
        uint64_t value = old;
        uint64_t size = job->containers[pointer->fatbin].size;
        if (!pointer->is_size)
            value += (pointer->base == NO_FATBIN ? 0 : shifts[pointer->base]) -
                     (pointer->is_direct ? 0 : shifts[pointer->fatbin]);
        else if (job->pointers.ties[pointer->fatbin] != TIE_OTHER)
            value = old < fatbins[pointer->fatbin].size ? MIN(old, size) : size;
        if (value != old)
            set_word(job, pointer->offset, value);
    }
    return true;
}

/* A linker gives the first section to symbols that lie before it, such as __ehdr_start. */
static uint64_t distance_moved(const struct rewriting *job, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx >= job->old.header.e_shnum)
        return 0;
    const Elf64_Shdr *old = &job->old.sections[symbol->st_shndx];
    return symbol->st_value - old->sh_addr <= old->sh_size && !is_fatbin_section(&job->old, old)
               ? job->layout.tables.sections[symbol->st_shndx].sh_addr - old->sh_addr
               : 0;
}

static bool move_symbol(const void *entry, uint64_t offset, void *job, fatinspect_error **error)
{
    (void)error;
    const Elf64_Sym *symbol = entry;
    uint64_t distance = distance_moved(job, symbol);
    if (distance)
        set_word(job, offset + offsetof(Elf64_Sym, st_value), symbol->st_value + distance);
    return true;
}

static bool move_table(const void *entry, uint64_t offset, void *data, fatinspect_error **error)
{
    (void)error;
    struct rewriting *job = data;
    const Elf64_Dyn *tag = entry;
    bool is_table = tag->d_tag == DT_HASH || tag->d_tag == DT_GNU_HASH || tag->d_tag == DT_SYMTAB ||
                    tag->d_tag == DT_STRTAB || tag->d_tag == DT_VERSYM || tag->d_tag == DT_VERDEF ||
                    tag->d_tag == DT_VERNEED;
    FOR_EACH_SECTION (old, &job->old) {
        uint64_t address = job->layout.tables.sections[old - job->old.sections].sh_addr;
        if (is_table && old->sh_size && old->sh_addr == tag->d_un.d_ptr && address != old->sh_addr)
            set_word(job, offset + offsetof(Elf64_Dyn, d_un), address);
    }
    return true;
}

static bool patch_addresses(struct rewriting *job, fatinspect_error **error)
{
    const struct elf_tables *old = &job->old;
    bool any_moves = job->layout.room.shifted_count || job->layout.room.evicted_count;
    bool ok = follow_fatbins(job, error);
    FOR_EACH_SECTION (section, old) {
        if (any_moves && is_symbol_table(section))
            ok = ok && fatinspect_elf_each_entry(old, section, sizeof(Elf64_Sym), move_symbol, job,
                                                 error);
        if (any_moves && section->sh_type == SHT_DYNAMIC)
            ok = ok &&
                 fatinspect_elf_each_entry(old, section, sizeof(Elf64_Dyn), move_table, job, error);
    }
    struct patchwork whole = {job->arena};
    fatinspect_patchwork_add(&whole, old->source, 0, old->source->size);
    ok = ok && fatinspect_splices_apply(&job->splices, &whole, whole.size, &job->patched, error);
    fatinspect_patchwork_release(&whole);
    fatinspect_splices_release(&job->splices);
    return ok;
}

/* ---- Contents ---- */

static void add_old_section(const struct rewriting *job, struct patchwork *work, size_t section)
{
    const Elf64_Shdr *old = &job->old.sections[section];
    fatinspect_patchwork_add_part(work, &job->patched, old->sh_offset, size_in_file(old));
}

/* Adds the fatbins of a section, which starts at `start` in `work`. */
static void add_fatbins(const struct rewriting *job, struct patchwork *work, size_t index,
                        uint64_t start)
{
    const Elf64_Shdr *section = &job->old.sections[index];
    uint64_t moved = job->layout.tables.sections[index].sh_addr - section->sh_addr;
    FOR_EACH (fatbin, job->pointers.file->fatbins) {
        size_t i = fatinspect_fatbin_index(fatbin);
        if (!lies_in(fatbin, section))
            continue;
        patchwork_pad(work,
                      start + fatbin->offset - section->sh_offset - job->layout.shifts[i] - moved);
        patchwork_add_all(work, &job->containers[i]);
    }
}

/* Adds the evicted sections whose new places are among the `size` bytes from `start`. */
static void add_evicted(const struct rewriting *job, struct patchwork *work, uint64_t start,
                        uint64_t size)
{
    for (size_t i = 0; i < job->layout.room.evicted_count; i++) {
        size_t evicted = job->layout.room.evicted[i];
        uint64_t within = job->layout.tables.sections[evicted].sh_offset - start;
        if (within >= size)
            continue;
        patchwork_pad(work, within);
        add_old_section(job, work, evicted);
    }
}

static void splice_fatbins(struct rewriting *job, const struct cut *cut)
{
    const Elf64_Shdr *section = &job->old.sections[cut->section];
    struct patchwork work = {job->arena};
    if (cut->moves)
        fatinspect_patchwork_add(&work, job->old.source, section->sh_offset, cut->used);
    else
        add_fatbins(job, &work, cut->section, 0);
    add_evicted(job, &work, section->sh_offset, section->sh_size);
    patchwork_pad(&work, section->sh_size - cut->size);
    fatinspect_splice(&job->splices, section->sh_offset, section->sh_size, work);
}

/* What comes after the body of the old file. */
static void add_moved_sections(const struct rewriting *job, struct patchwork *work)
{
    const struct elf_layout *layout = &job->layout;
    add_evicted(job, work, layout->body, layout->end - layout->body);
    for (const struct cut *cut = layout->cuts; cut < layout->cuts + layout->cut_count; cut++)
        if (cut->moves)
            add_fatbins(job, work, cut->section,
                        layout->tables.sections[cut->section].sh_offset - layout->body);
}

static void splice_program_headers(struct rewriting *job)
{
    const struct headroom *room = &job->layout.room;
    const struct elf_tables *elf = &job->layout.tables;
    uint64_t start = job->old.header.e_phoff;
    struct patchwork work = {job->arena};
    fatinspect_patchwork_add_bytes(&work, elf->segments, elf->header.e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < room->shifted_count; i++) {
        patchwork_pad(&work, job->old.sections[room->shifted[i]].sh_offset + room->growth - start);
        add_old_section(job, &work, room->shifted[i]);
    }
    patchwork_pad(&work, room->end - start);
    fatinspect_splice(&job->splices, start, room->end - start, work);
}

/* ---- The end of the file, which is written anew ---- */

static bool is_rewritten(const struct rewriting *job, const Elf64_Shdr *section)
{
    size_t index = (size_t)(section - job->old.sections);
    return index == job->old.header.e_shstrndx || index == job->old_mark;
}

/* Sets `*body` to the end of all else. A program may count on the place of what was appended. */
static bool find_body(const struct rewriting *job, uint64_t *body, fatinspect_error **error)
{
    const struct elf_tables *old = &job->old;
    uint64_t known = old->header.e_shoff + old->header.e_shnum * sizeof(Elf64_Shdr);
    FOR_EACH_SECTION (section, old) {
        uint64_t *end = is_rewritten(job, section) ? &known : body;
        *end = MAX(*end, size_in_file(section) ? section->sh_offset + section->sh_size : 0);
        if (is_rewritten(job, section) && (section->sh_flags & SHF_ALLOC))
            return REFUSE(
                error,
                "its table of section names is loaded into memory, and so cannot be changed");
    }
    FOR_EACH_SEGMENT (segment, old)
        *body = MAX(*body, segment->p_filesz ? segment->p_offset + segment->p_filesz : 0);

    uint8_t raw[4096];
    struct bytes rest = {raw, 1};
    for (uint64_t at = MAX(known, *body); rest.size; at += rest.size) {
        if (!fatinspect_source_peek(old->source, at, old->source->size, raw, sizeof raw, &rest,
                                    error))
            return false;
        for (size_t i = 0; i < rest.size; i++)
            if (rest.data[i])
                return REFUSE(error, "data was appended to it, such as a signature or an archive");
    }
    return true;
}

/* Adds the mark, the section names and the section table to `tail`, which will be at `start`. */
static void make_tail(struct rewriting *job, struct bytes mark, uint64_t start,
                      struct patchwork *tail)
{
    struct elf_tables *elf = &job->layout.tables;
    Elf64_Shdr *names = &elf->sections[elf->header.e_shstrndx];
    size_t count = elf->header.e_shnum;
    bool is_new_mark = mark.size && !job->old_mark;
    Elf64_Shdr *note = &elf->sections[is_new_mark ? elf->header.e_shnum++ : job->old_mark];
    if (is_new_mark)
        *note = (Elf64_Shdr){(uint32_t)job->old.names.size, SHT_NOTE, .sh_addralign = 4};
    if (mark.size)
        fatinspect_patchwork_add_bytes(tail, mark.data, mark.size);
    else if (job->old_mark)
        add_old_section(job, tail, job->old_mark);
    if (note != elf->sections) {
        note->sh_offset = start;
        note->sh_size = tail->size;
    }
    names->sh_offset = start + tail->size;
    add_old_section(job, tail, elf->header.e_shstrndx);
    if (is_new_mark)
        fatinspect_patchwork_add_bytes(tail, SLIM_MARK_SECTION, sizeof SLIM_MARK_SECTION);
    for (size_t i = job->old.header.e_shnum; i < count; i++) {
        elf->sections[i].sh_name = (uint32_t)(start + tail->size - names->sh_offset);
        fatinspect_patchwork_add_bytes(tail, KEPT_SECTION, sizeof KEPT_SECTION);
    }
    names->sh_size = start + tail->size - names->sh_offset;
    patchwork_pad(tail, round_up(tail->size, 8));
    elf->header.e_shoff = start + tail->size;
    fatinspect_patchwork_add_bytes(tail, elf->sections, elf->header.e_shnum * sizeof(Elf64_Shdr));
}

static bool assemble(struct rewriting *job, struct bytes mark, struct patchwork *result,
                     fatinspect_error **error)
{
    struct patchwork moved = {job->arena};
    add_moved_sections(job, &moved);
    uint64_t tail_start = job->layout.end;
    for (size_t i = 0; i < job->layout.cut_count; i++) {
        splice_fatbins(job, &job->layout.cuts[i]);
        tail_start -= job->layout.cuts[i].size;
    }
    tail_start = round_up(tail_start, 8);
    fatinspect_elf_apply_cuts(&job->old, &job->layout);
    if (job->old.header.e_phnum)
        splice_program_headers(job);
    struct patchwork tail = {job->arena};
    struct patchwork header = {job->arena};
    make_tail(job, mark, tail_start, &tail);
    fatinspect_patchwork_add_bytes(&header, &job->layout.tables.header, sizeof(Elf64_Ehdr));
    fatinspect_splice(&job->splices, 0, sizeof(Elf64_Ehdr), header);

    bool ok =
        fatinspect_splices_apply(&job->splices, &job->patched, job->layout.body, result, error);
    patchwork_add_all(result, &moved);
    fatinspect_patchwork_release(&moved);
    patchwork_pad(result, tail_start);
    patchwork_add_all(result, &tail);
    fatinspect_patchwork_release(&tail);
    return ok;
}

/*
 * A device link with no inputs leaves a fatbin that has no kernels and no record. No program has a
 * use for it, so it need not keep its address and hold back all that follows it.
 */
static bool free_unused_fatbins(struct pointers *pointers, fatinspect_error **error)
{
    struct decoder decoder = {0};
    bool ok = true;
    FOR_EACH (fatbin, pointers->file->fatbins) {
        bool has_kernels = true;
        if (pointers->ties[fatinspect_fatbin_index(fatbin)] == TIE_NOT_SEEN &&
            fatbin->role != FATINSPECT_ROLE_EMBEDDED)
            ok = ok && fatinspect_fatbin_has_kernels(fatbin, &decoder, &has_kernels, error);
        if (ok && !has_kernels)
            tie(pointers, fatbin, TIE_RECORD);
    }
    fatinspect_decoder_release(&decoder);
    return ok;
}

bool fatinspect_elf_rewrite(const fatinspect_file *file, const struct patchwork *containers,
                            struct bytes mark, struct patchwork *result, uint64_t *held_back,
                            fatinspect_error **error)
{
    struct rewriting job = {result->arena, .containers = containers, .patched = {result->arena}};
    job.pointers = (struct pointers){file, &job.old};
    if (!fatinspect_elf_tables_read(&file->source, &job.old, job.arena, error))
        return false;
    job.old_mark = fatinspect_elf_section_named(&job.old, SLIM_MARK_SECTION);
    bool ok = fatinspect_pointers_find(&job.pointers, error) &&
              (!is_linked_elf(&job.old) || fatinspect_find_hidden_pointers(&job.pointers, error)) &&
              free_unused_fatbins(&job.pointers, error) &&
              find_body(&job, &job.layout.body, error) &&
              fatinspect_elf_lay_out(&job.pointers, containers, &job.layout, job.arena, error) &&
              patch_addresses(&job, error) && assemble(&job, mark, result, error);
    *held_back = job.layout.held_back;
    fatinspect_pointers_release(&job.pointers);
    fatinspect_splices_release(&job.splices);
    fatinspect_patchwork_release(&job.patched);
    return ok;
}
