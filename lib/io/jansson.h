/* Jansson, which is loaded when it is first needed. Only builds that have it use this file. */
#pragma once

#include <jansson.h>

#define JANSSON_FUNCTIONS(X)                                                                       \
    X(loadb)                                                                                       \
    X(dumps)                                                                                       \
    X(delete)                                                                                      \
    X(pack)                                                                                        \
    X(unpack_ex)                                                                                   \
    X(object_get)                                                                                  \
    X(object_set_new)                                                                              \
    X(string)                                                                                      \
    X(integer) X(array_get) X(array_size) X(array_append_new) X(string_value) X(integer_value)

#define DECLARE_FUNCTION(name) __typeof__(&json_##name) name; /* NOLINT(bugprone-macro-*) */
struct jansson {
    JANSSON_FUNCTIONS(DECLARE_FUNCTION)
    char problem[256]; /* why it cannot be used; else empty */
};

const struct jansson *fatinspect_jansson(void);

/* The string under a key, or NULL. As all of Jansson's getters, it accepts NULL and any type. */
static inline const char *json_text_at(const struct jansson *json, const json_t *object,
                                       const char *key)
{
    return json->string_value(json->object_get(object, key));
}
