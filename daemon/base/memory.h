/* Allocation, arenas and lists. Running out of memory ends the process. That loses no data,
 * because every event stays in the Redis stream until it is stored. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Returns `pointer`, which a library has just allocated. Ends the process if it is NULL. */
__attribute__((returns_nonnull)) void *memory_checked(void *pointer);

/* Returns zeroed memory. Free it with free(). */
__attribute__((returns_nonnull)) void *memory_new(size_t size);

/* Many small allocations that are freed together. A zeroed arena is ready for use. */
struct arena {
    struct arena_block *block;
};

/* Returns zeroed memory. */
__attribute__((returns_nonnull)) void *arena_new(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, const char *bytes, size_t length);
char *arena_string(struct arena *arena, const char *string);
void arena_free(struct arena *arena);

/* A growing array of pointers. It does not own what they point to. A zeroed list is empty. */
struct list {
    void **items;
    size_t count, capacity;
};

void list_append(struct list *list, void *item);

/* Grows the list inside the arena. Never call list_append or list_release on such a list. */
void list_append_in(struct arena *arena, struct list *list, void *item);

/* `compare` gets pointers to the items' pointers, as from qsort. */
void list_sort(struct list *list, int (*compare)(const void *, const void *));

/* Sorts by a number, and keeps the order of items whose numbers are equal. For a long list, this
 * is several times as fast as list_sort. */
void list_sort_by_number(struct list *list, uint64_t (*number_of)(const void *item));

/* The same, but only by which of two or more equally wide ranges a number is in. */
void list_sort_into_ranges(struct list *list, uint64_t (*number_of)(const void *item),
                           uint64_t ranges);

/* Keeps the first of each run of equal items. */
void list_keep_first_of_equals(struct list *list, int (*compare)(const void *, const void *));

/* Sorts, and keeps one of each run of equal items. */
void list_sort_unique(struct list *list, int (*compare)(const void *, const void *));

/* Returns the item of a sorted list that equals `key`, or NULL. */
void *list_find(const struct list *list, const void *key,
                int (*compare)(const void *, const void *));

/* A part of the list that shares its storage: do not add to it or free it. */
struct list list_slice(const struct list *list, size_t start, size_t most);

void list_release(struct list *list);

#endif
