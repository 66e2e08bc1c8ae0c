/* A host program as nvcc makes them, without CUDA: it prints what its records lead to. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct record {
    uint32_t magic, version;
    const unsigned char *fatbin, *unused;
};

/* The test's assembly has these. The list ends with NULL. */
extern const struct record *const records[];
extern const char after_fatbins[];
extern const unsigned char *const pointer_in_data;
const unsigned char *pointer_in_code(void);
int show(void);

static uint64_t number_at(const unsigned char *place, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, place, width);
    return number;
}

/* Each entry as its arch, and the sum of its payload's bytes. */
static void print_fatbin(const unsigned char *fatbin)
{
    const unsigned char *end = fatbin + 16 + number_at(fatbin + 8, 8);
    printf("%x", (unsigned)number_at(fatbin, 4));
    for (const unsigned char *entry = fatbin + 16; entry < end;) {
        const unsigned char *payload = entry + number_at(entry + 4, 4);
        unsigned long sum = 0;
        printf(" %u:", (unsigned)number_at(entry + 28, 4));
        for (entry = payload + number_at(entry + 8, 8); payload < entry; payload++)
            sum += *payload;
        printf("%lu", sum);
    }
    printf("\n");
}

int show(void)
{
    static _Thread_local int calls = 41;
    for (const struct record *const *record = records; *record; record++)
        print_fatbin((*record)->fatbin);
    print_fatbin(pointer_in_data);
    print_fatbin(pointer_in_code());
    printf("%s %d\n", after_fatbins, ++calls);
    return 0;
}
