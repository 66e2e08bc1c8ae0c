/* Loads a shared library when it is first needed. Other features work without that library. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct optional_symbol {
    const char *name;
    void *slot;           /* the function pointer to fill in */
    void (*linked)(void); /* the function itself, where the build links the library */
    bool may_be_absent;
};

/* `table` is a struct with a pointer called `field`. `is_linked` is a constant. */
#define OPTIONAL_SYMBOL(table, field, symbol, is_linked)                                           \
    {#symbol, &(table).field, (is_linked) ? (void (*)(void))(symbol) : NULL},
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a field */
#define POINTER_TO(symbol, field) __typeof__(&symbol) field;

struct optional_library {
    const char *file;
    const struct optional_symbol *symbols; /* ended by one without a name */
    pthread_mutex_t lock;
    _Atomic bool was_tried;
    bool was_opened;
    char problem[512];
};

#define OPTIONAL_LIBRARY(file, ...)                                                                \
    {                                                                                              \
        file, (const struct optional_symbol[]){__VA_ARGS__{0}}, PTHREAD_MUTEX_INITIALIZER          \
    }

/* Fills in its pointers, once. Returns why it cannot be used, or NULL. Any thread may call this. */
const char *fatinspect_load_library(struct optional_library *library);
