#include "rewrite/precompile/task.h"

#include "core/image/cubin.h"
#include "core/image/ptx.h"
#include "core/io/draft.h"
#include "rewrite/copy.h"
#include "rewrite/leftovers.h"
#include "rewrite/precompile/ptxas_options.h"
#include "tree/archive/hash.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <lz4hc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

/* The same names in every task's folder, so that no path can show in a cubin. */
#define INPUT "in.ptx"
#define OUTPUT "out.cubin"

enum {
    LZ4_LEVEL = 6, /* higher levels of both take several times as long, for a few per cent */
    ZSTD_LEVEL = 9
};

/* ---- The command ---- */

/* All zero is empty. */
struct command {
    ARRAY(const char *) words;
    struct arena arena;
    bool is_broken; /* memory ran out */
};

static void add_word(struct command *command, const char *word)
{
    const char *copy = word ? fatinspect_arena_copy(&command->arena, word, NULL) : NULL;
    command->is_broken |= (word && !copy) || !PUSH(command->words, copy, NULL);
}

static bool is_copy(const struct task *task)
{
    return task->ingredient && task->ingredient->image->target.kind == FATINSPECT_KIND_CUBIN;
}

static const struct program *program_of(const struct task *task)
{
    return task->ingredient ? task->unit->compiler.ptxas : task->unit->compiler.nvlink;
}

/* Release it in any case. */
static bool make_command(const struct task *task, struct command *command, fatinspect_error **error)
{
    const struct cubin_entry *entry = &task->unit->addition.entry;
    add_word(command, program_of(task)->path);
    add_word(command, fatinspect_words("-arch=%s", fatinspect_target_text(entry->target).s).s);
    add_word(command, "-w");
    if (task->ingredient) {
        struct ptxas_options options = fatinspect_ptxas_options(task->ingredient->image->options);
        for (size_t i = 0; i < options.count; i++)
            add_word(command, options.words[i].s);
        if (!is_final(task))
            add_word(command, "--compile-only");
        add_word(command, INPUT);
    } else {
        if (entry->host_flags & FLAG_DEBUG)
            add_word(command, "-g");
        FOR_EACH_INGREDIENT (input, task->unit)
            if (!input->task->is_refused && !(input->is_open && task->omits_open_inputs))
                add_word(command, fatinspect_path("../%s.cubin", input->task->key).s);
    }
    add_word(command, "-o");
    add_word(command, OUTPUT);
    add_word(command, NULL);
    return !command->is_broken || allocated(NULL, error);
}

static void release_command(struct command *command)
{
    free(command->words.items);
    fatinspect_arena_release(&command->arena);
}

/* The image as the compiler gets it. */
static bool read_ingredient(const struct ingredient *ingredient, struct decoder *decoder,
                            struct bytes *bytes, fatinspect_error **error)
{
    const fatinspect_image *image = ingredient->image;
    fatinspect_error *cause = NULL;
    if (!fatinspect_decode(decoder, &image->fatbin->file->source, image, bytes, &cause))
        return fatinspect_image_failed(image, cause, error);
    if (image->target.kind == FATINSPECT_KIND_PTX)
        *bytes = string_at(*bytes, 0);
    if (ingredient->is_retargeted) {
        fatinspect_ptx_drop_suffix((char *)bytes->data);
        decoder->concat_offset = 0; /* so that what it has kept is not used again */
    }
    return true;
}

static void hash_text(struct hash *hash, const char *text)
{
    fatinspect_hash_add(hash, (struct bytes){(const uint8_t *)text, strlen(text) + 1});
}

bool fatinspect_task_name(struct task *task, struct decoder *decoder, fatinspect_error **error)
{
    struct hash hash = fatinspect_hash_start(false);
    struct command command = {0};
    struct bytes bytes = {0};
    bool ok = make_command(task, &command, error) &&
              (!task->ingredient || read_ingredient(task->ingredient, decoder, &bytes, error));
    hash_text(&hash, program_of(task)->version.s);
    for (size_t i = 1; ok && command.words.items[i]; i++)
        hash_text(&hash, command.words.items[i]);
    hash_text(&hash, task->ingredient && task->ingredient->is_retargeted ? "retargeted" : "");
    if (bytes.size)
        fatinspect_hash_add(&hash, bytes);
    snprintf(task->key, sizeof task->key, "%.64s", strchr(fatinspect_hash_text(&hash).s, ':') + 1);
    release_command(&command);
    return ok;
}

/* ---- Running it ---- */

static bool write_file(const char *path, struct bytes bytes, fatinspect_error **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int failure = fd < 0 ? errno : fatinspect_write_all(fd, bytes.data, bytes.size);
    if (fd >= 0 && close(fd) != 0 && !failure)
        failure = errno;
    return was_written(path, failure, error);
}

static bool run_compiler(const struct tasks *tasks, struct task *task, const char *folder,
                         fatinspect_error **error)
{
    const struct compilers *compilers = &tasks->job->precompiling->compilers;
    const fatinspect_fatbin *fatbin =
        task->ingredient ? task->ingredient->image->fatbin : task->unit->fatbin;
    struct command command = {0};
    char output[8192] = "";
    bool ok = make_command(task, &command, error);
    int status =
        ok ? compilers->run(command.words.items, folder, output, sizeof output, compilers->run_data)
           : 0;
    release_command(&command);
    task->is_refused = false;
    if (!status)
        return ok;
    /* A full disk or a lack of memory is "fatal", and says nothing about the code. */
    bool may_refuse =
        task->ingredient ? task->ingredient->is_retargeted : is_retargeted(task->unit);
    task->is_refused = may_refuse && status > 0 && strstr(output, "error");
    output[strcspn(output, "\r\n")] = '\0'; /* with no warnings, the first line has the cause */
    return task->is_refused ||
           FAIL(error, FATINSPECT_NOT_COMPILED, "%s %s %s on fatbin %zu for sm_%u%s%.300s",
                task->ingredient ? "ptxas" : "nvlink", program_of(task)->version.s,
                status < 0 ? "did not finish" : "failed", fatinspect_fatbin_index(fatbin),
                task->unit->demand.arch, *output || status < 0 ? ": " : "",
                *output || status > 0 ? output : "if memory ran out, try a lower --jobs");
}

static bool make_cubin(const struct tasks *tasks, struct task *task, const char *folder,
                       struct decoder *decoder, fatinspect_error **error)
{
    struct bytes bytes;
    if (task->ingredient &&
        (!read_ingredient(task->ingredient, decoder, &bytes, error) ||
         !write_file(fatinspect_path("%s/%s", folder, is_copy(task) ? OUTPUT : INPUT).s, bytes,
                     error)))
        return false;
    fatinspect_decoder_release(decoder); /* the compiler needs the memory more */
    *decoder = (struct decoder){0};
    /* An input of another link can need symbols that this one lacks. */
    bool any_open = false;
    FOR_EACH_INGREDIENT (input, task->unit)
        any_open |= input->is_open && !task->ingredient;
    if (is_copy(task) || (any_open && run_compiler(tasks, task, folder, NULL) && !task->is_refused))
        return true;
    task->omits_open_inputs = any_open;
    return run_compiler(tasks, task, folder, error);
}

/* ---- The cubin ---- */

/* All zero is empty. */
struct product {
    struct buffer buffer;
    struct code code;
};

static bool check_kernels(const struct task *task, const struct code *made, struct decoder *decoder,
                          fatinspect_error **error)
{
    bool ok = true;
    FOR_EACH_INGREDIENT (ingredient, task->unit) {
        struct code code = {0};
        bool is_sound;
        if (!ingredient->is_device_runtime && !ingredient->task->is_refused)
            ok = ok &&
                 fatinspect_image_try_parse(ingredient->image, decoder, &code, &is_sound, error);
        FOR_EACH (kernel, code.kernels)
            ok =
                ok && (fatinspect_code_find(made, kernel->name) ||
                       FAIL(error, FATINSPECT_DAMAGED, "it lacks the kernel %.200s", kernel->name));
        fatinspect_code_release(&code);
    }
    return ok;
}

/* Fails unless the file is a cubin for the right GPU, with all the kernels of its ingredients. */
static bool read_cubin(const struct tasks *tasks, const struct task *task, const char *path,
                       struct decoder *decoder, struct product *product, fatinspect_error **error)
{
    struct opened_file file = {.fd = -1};
    struct bytes bytes;
    struct code *code = &product->code;
    fatinspect_code_release(code);
    *code = (struct code){0};
    bool ok =
        fatinspect_root_open(OUR_ROOT, path, &file, error) &&
        (file.source.size <=
             MIN(tasks->job->options.max_image_size, (uint64_t)LZ4_MAX_INPUT_SIZE) ||
         OVER_LIMIT(error, "its size", "max-image-size", tasks->job->options.max_image_size)) &&
        fatinspect_source_load(&file.source, 0, file.source.size, &product->buffer, &bytes,
                               error) &&
        fatinspect_cubin_parse(bytes, &tasks->job->options, code, error);
    fatinspect_opened_file_close(&file);
    return ok && (!is_final(task) ||
                  ((code->target.arch == task->unit->demand.arch ||
                    FAIL(error, FATINSPECT_DAMAGED, "it is for sm_%u", code->target.arch)) &&
                   check_kernels(task, code, decoder, error)));
}

/* A cubin gets its name in the store only once it is checked, and is safely on the disk. */
static bool make_and_store(const struct tasks *tasks, struct task *task, const char *folder,
                           struct decoder *decoder, struct product *product,
                           fatinspect_error **error)
{
    struct path made = fatinspect_path("%s/" OUTPUT, folder);
    fatinspect_error *cause = NULL;
    if (!make_cubin(tasks, task, folder, decoder, error))
        return false;
    if (task->is_refused)
        return true;
    if (!read_cubin(tasks, task, made.s, decoder, product, &cause)) {
        if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY)
            return PASS_ON(error, cause);
        (void)FAIL(error, FATINSPECT_NOT_COMPILED,
                   "the cubin that %s made for fatbin %zu is wrong: %s", program_of(task)->path,
                   fatinspect_fatbin_index(task->unit->fatbin), fatinspect_error_message(cause));
        fatinspect_error_free(cause);
        return false;
    }
    int fd = open(made.s, O_RDONLY | O_CLOEXEC);
    int failure =
        fd < 0 || fdatasync(fd) != 0 || rename(made.s, stored_path(tasks, task).s) != 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    return was_written(made.s, failure, error);
}

/* zstd packs better, but only the drivers that run code of CUDA 13 are all sure to read it. */
static bool pack(struct tasks *tasks, struct task *task, const struct code *code,
                 fatinspect_error **error)
{
    struct bytes cubin = code->cubin;
    struct spool *spool = &tasks->job->precompiling->spool;
    bool is_zstd = fatinspect_toolkit_floor(program_of(task)->release) >= ZSTD_DRIVER;
    size_t room = MAX(ZSTD_compressBound(cubin.size), (size_t)LZ4_compressBound((int)cubin.size));
    char *packed = malloc(room);
    size_t size = 0;
    if (packed && (task->compat = malloc(code->compat.size + 1)))
        size = is_zstd ? ZSTD_compress(packed, room, cubin.data, cubin.size, ZSTD_LEVEL)
                       : (size_t)LZ4_compress_HC((const char *)cubin.data, packed, (int)cubin.size,
                                                 (int)room, LZ4_LEVEL);
    bool ok = (size && !ZSTD_isError(size)) || allocated(NULL, error);
    if (ok && code->compat.size)
        memcpy(task->compat, code->compat.data, code->compat.size);
    struct cubin_entry *entry = &task->result.entry;
    entry->abi = u8_at(cubin, EI_ABIVERSION);
    entry->compat = (struct bytes){task->compat, code->compat.size};
    task->result.checksum = checksum_of(cubin);
    pthread_mutex_lock(&tasks->lock);
    entry->payload =
        (struct payload){spool->size, size, cubin.size,
                         is_zstd ? FATINSPECT_COMPRESSION_ZSTD : FATINSPECT_COMPRESSION_LZ4};
    ok = ok && fatinspect_spool_append(spool, packed, size, error);
    pthread_mutex_unlock(&tasks->lock);
    free(packed);
    return ok;
}

bool fatinspect_task_do(struct tasks *tasks, struct task *task, struct decoder *decoder,
                        fatinspect_error **error)
{
    struct product product = {0};
    bool ok = read_cubin(tasks, task, stored_path(tasks, task).s, decoder, &product, NULL);
    if (!ok) {
        struct path folder = fatinspect_path("%s/task-XXXXXX", tasks->store.path.s);
        ok = mkdtemp(folder.s) || was_written(folder.s, errno, error);
        if (ok) {
            ok = make_and_store(tasks, task, folder.s, decoder, &product, error);
            fatinspect_remove_all(folder.s);
        }
    }
    ok = ok && (task->is_refused || !is_final(task) || pack(tasks, task, &product.code, error));
    fatinspect_code_release(&product.code);
    free(product.buffer.data);
    return ok;
}
