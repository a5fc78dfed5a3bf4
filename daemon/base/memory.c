#include "base/memory.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 32 * 1024 };

struct arena_block {
    struct arena_block *previous;
    size_t used, size;
    alignas(void *) char bytes[];
};

void *memory_checked(void *pointer)
{
    if (!pointer) {
        fputs("likesync: out of memory\n", stderr);
        abort();
    }
    return pointer;
}

void *memory_new(size_t size)
{
    return memory_checked(calloc(1, size));
}

void *arena_new(struct arena *arena, size_t size)
{
    size = (size + 7) / 8 * 8;
    struct arena_block *block = arena->block;
    if (!block || block->size - block->used < size) {
        size_t block_size = MAX(size, BLOCK_SIZE);
        block = memory_new(sizeof *block + block_size);
        block->previous = arena->block;
        block->size = block_size;
        arena->block = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

char *arena_copy(struct arena *arena, const char *bytes, size_t length)
{
    return memcpy(arena_new(arena, length + 1), bytes, length);
}

char *arena_string(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

void arena_free(struct arena *arena)
{
    while (arena->block) {
        struct arena_block *previous = arena->block->previous;
        free(arena->block);
        arena->block = previous;
    }
}

void list_append(struct list *list, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = MAX(16, 2 * list->capacity);
        list->items = memory_checked(realloc(list->items, list->capacity * sizeof(void *)));
    }
    list->items[list->count++] = item;
}

void list_append_in(struct arena *arena, struct list *list, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = MAX(4, 2 * list->capacity);
        void **items = arena_new(arena, list->capacity * sizeof(void *));
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

void list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(void *), compare);
}

struct numbered {
    uint64_t number;
    void *item;
};

/* One pass of a radix sort: copies the items in the order of their numbers' byte at `shift`. */
static void copy_by_byte(struct numbered *to, const struct numbered *from, size_t count, int shift)
{
    size_t starts[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(from[i].number >> shift) + 1]++;
    for (size_t byte = 1; byte < COUNT_OF(starts); byte++)
        starts[byte] += starts[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].number >> shift)]++] = from[i];
}

/* Takes the list's items with their numbers, and frees them. */
static void sort_numbered(struct list *list, struct numbered *sorted)
{
    struct numbered *spare = memory_new(list->count * sizeof *spare);
    uint64_t differing_bits = 0;
    for (size_t i = 0; i < list->count; i++)
        differing_bits |= sorted[i].number ^ sorted[0].number;
    for (int shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(differing_bits >> shift) == 0)
            continue;
        struct numbered *from = sorted;
        sorted = spare;
        spare = from;
        copy_by_byte(sorted, from, list->count, shift);
    }
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = sorted[i].item;
    free(sorted);
    free(spare);
}

static struct numbered *number_items(const struct list *list, uint64_t (*number_of)(const void *))
{
    struct numbered *items = memory_new(list->count * sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = (struct numbered){number_of(list->items[i]), list->items[i]};
    return items;
}

void list_sort_by_number(struct list *list, uint64_t (*number_of)(const void *item))
{
    if (list->count > 1)
        sort_numbered(list, number_items(list, number_of));
}

void list_sort_into_ranges(struct list *list, uint64_t (*number_of)(const void *item),
                           uint64_t ranges)
{
    if (list->count < 2)
        return;
    struct numbered *items = number_items(list, number_of);
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < list->count; i++) {
        least = MIN(least, items[i].number);
        most = MAX(most, items[i].number);
    }
    uint64_t width = (most - least) / ranges + 1;
    for (size_t i = 0; i < list->count; i++)
        items[i].number = (items[i].number - least) / width;
    sort_numbered(list, items);
}

void list_keep_first_of_equals(struct list *list, int (*compare)(const void *, const void *))
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || compare(&list->items[kept - 1], &list->items[i]) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void list_sort_unique(struct list *list, int (*compare)(const void *, const void *))
{
    list_sort(list, compare);
    list_keep_first_of_equals(list, compare);
}

void *list_find(const struct list *list, const void *key,
                int (*compare)(const void *, const void *))
{
    if (list->count == 0)
        return NULL;
    void **found = bsearch(&key, list->items, list->count, sizeof(void *), compare);
    return found ? *found : NULL;
}

struct list list_slice(const struct list *list, size_t start, size_t most)
{
    return (struct list){.items = list->items + start, .count = MIN(most, list->count - start)};
}

void list_release(struct list *list)
{
    free(list->items);
    *list = (struct list){0};
}
