#include "core/target/cuda_tag.h"

#include "core/target/release.h"

#include <strings.h>

struct cuda_tag fatinspect_cuda_tag_at(const char *name, const char *at)
{
    if ((at > name && is_letter(at[-1])) || strncasecmp(at, "cu", 2) != 0)
        return (struct cuda_tag){0};
    const char *digits = at + (strncasecmp(at, "cuda", 4) == 0 ? 4 : 2);
    digits += *digits == '_' || *digits == '-';
    digits += *digits == 'v';
    if (!is_digit(*digits))
        return (struct cuda_tag){0};
    /* Such as "11.3", "113", "92" or "12". */
    const char *end = digits;
    unsigned parts[2] = {0};
    size_t count = fatinspect_read_dotted(&end, parts, strspn(digits, "0123456789") <= 2 ? 2 : 1);
    struct cuda_tag tag = {0, count == 2, (size_t)(digits - name), (size_t)(end - name)};
    if (count == 1 && parts[0] >= 80) {
        parts[1] = parts[0] % 10;
        parts[0] /= 10;
        tag.has_minor = true;
    }
    if (parts[0] >= 8 && parts[0] < 30 && parts[1] < 10)
        tag.version = VERSION(parts[0], parts[1]);
    return tag;
}

struct cuda_tag fatinspect_cuda_tag(const char *name)
{
    struct cuda_tag tag = {0};
    for (const char *at = name; *at && !tag.version; at++)
        tag = fatinspect_cuda_tag_at(name, at);
    return tag;
}

struct label fatinspect_cuda_tag_text(struct cuda_tag tag)
{
    struct label label = fatinspect_version_text(tag.version);
    if (!tag.has_minor)
        label.s[strcspn(label.s, ".")] = '\0';
    return label;
}
