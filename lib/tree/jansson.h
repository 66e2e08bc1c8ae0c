/* Jansson, which is loaded when it is first needed. Only builds that have it use this file. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/optional_library.h"

#include <jansson.h>

/* clang-format off */
#define JANSSON_FUNCTIONS(X)                                                                       \
    X(loadb) X(dumps) X(delete) X(unpack_ex) X(object_get) X(object_set_new) X(string) X(integer)  \
    X(array_get) X(array_size) X(string_value) X(integer_value)
/* clang-format on */

#define DECLARE_JANSSON(name) POINTER_TO(json_##name, name)
struct jansson {
    JANSSON_FUNCTIONS(DECLARE_JANSSON)
};

/* NULL if it cannot be loaded. */
const struct jansson *fatinspect_jansson(fatinspect_error **error);
/* Takes one value off `text`, with Jansson's `flags`. NULL on failure. */
json_t *fatinspect_json_parse(struct bytes *text, size_t flags, fatinspect_error **error);

/* The string under a key, or NULL. As all of Jansson's getters, it accepts NULL and any type. */
static inline const char *json_text_at(const struct jansson *json, const json_t *object,
                                       const char *key)
{
    return json->string_value(json->object_get(object, key));
}
