/* A record is stored as its length in one byte, and then its bytes. Each full buffer of them goes
 * to the file as a sorted run, and reading merges the runs through a heap. */
#include "base/sorter.h"

#include "base/memory.h"
#include "base/temp_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_SIZE = 6 * 1024 * 1024, WINDOW_SIZE = 16 * 1024, STORED_MAX = SORTER_RECORD_MAX + 1 };

/* A sorted part of the file, and a window on it for reading. */
struct run {
    off_t start, end, read_to;
    size_t at, filled; /* in the window */
    unsigned char window[WINDOW_SIZE];
};

struct sorter {
    unsigned char *buffer;
    size_t used;
    struct list records; /* in the buffer */
    FILE *file;
    struct list runs, heap;
    unsigned char last[STORED_MAX]; /* the record returned last, to skip duplicates */
    bool has_last;
};

struct sorter *sorter_new(void)
{
    return memory_new(sizeof(struct sorter));
}

void sorter_free(struct sorter *sorter)
{
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i]);
    if (sorter->file)
        fclose(sorter->file);
    list_release(&sorter->records);
    list_release(&sorter->runs);
    list_release(&sorter->heap);
    free(sorter->buffer);
    free(sorter);
}

static int compare(const unsigned char *a, const unsigned char *b)
{
    int order = memcmp(a + 1, b + 1, MIN(a[0], b[0]));
    return order ? order : a[0] - b[0];
}

static int compare_pointers(const void *a, const void *b)
{
    return compare(*(void *const *)a, *(void *const *)b);
}

static bool write_run(struct sorter *sorter, struct error *error)
{
    if (sorter->used == 0)
        return true;
    if (!temp_file_open(&sorter->file, error))
        return false;
    struct run *run = memory_new(sizeof *run);
    run->start = ftello(sorter->file);
    run->end = run->start + (off_t)sorter->used;
    list_append(&sorter->runs, run);
    list_sort(&sorter->records, compare_pointers);
    for (size_t i = 0; i < sorter->records.count; i++) {
        const unsigned char *stored = sorter->records.items[i];
        fwrite(stored, 1, 1U + stored[0], sorter->file);
    }
    sorter->used = sorter->records.count = 0;
    return (fflush(sorter->file) == 0 && !ferror(sorter->file)) || temp_file_fail(error);
}

bool sorter_add(struct sorter *sorter, struct span record, struct error *error)
{
    if (sorter->used + STORED_MAX > BUFFER_SIZE && !write_run(sorter, error))
        return false;
    if (!sorter->buffer)
        sorter->buffer = memory_new(BUFFER_SIZE);
    unsigned char *stored = sorter->buffer + sorter->used;
    stored[0] = (unsigned char)record.length;
    memcpy(stored + 1, record.bytes, stored[0]);
    sorter->used += 1U + stored[0];
    list_append(&sorter->records, stored);
    return true;
}

/* Reads more of the run if its next record might not be whole in the window. */
static bool fill_window(const struct sorter *sorter, struct run *run, struct error *error)
{
    size_t left = run->filled - run->at;
    if (left >= STORED_MAX || run->read_to == run->end)
        return true;
    memmove(run->window, run->window + run->at, left);
    size_t length = MIN(WINDOW_SIZE - left, (size_t)(run->end - run->read_to));
    if (pread(fileno(sorter->file), run->window + left, length, run->read_to) != (ssize_t)length)
        return temp_file_fail(error);
    run->read_to += (off_t)length;
    run->at = 0;
    run->filled = left + length;
    return true;
}

static const unsigned char *head(const struct list *heap, size_t index)
{
    const struct run *run = heap->items[index];
    return run->window + run->at;
}

static void sift_down(struct list *heap, size_t index)
{
    for (size_t child = 0; (child = 2 * index + 1) < heap->count; index = child) {
        child += child + 1 < heap->count && compare(head(heap, child + 1), head(heap, child)) < 0;
        if (compare(head(heap, index), head(heap, child)) <= 0)
            return;
        void *run = heap->items[index];
        heap->items[index] = heap->items[child];
        heap->items[child] = run;
    }
}

bool sorter_rewind(struct sorter *sorter, struct error *error)
{
    if (!write_run(sorter, error))
        return false;
    free(sorter->buffer);
    sorter->buffer = NULL;
    list_release(&sorter->records);
    sorter->heap.count = 0;
    sorter->has_last = false;
    for (size_t i = 0; i < sorter->runs.count; i++) {
        struct run *run = sorter->runs.items[i];
        run->read_to = run->start;
        run->at = run->filled = 0;
        if (!fill_window(sorter, run, error))
            return false;
        list_append(&sorter->heap, run);
    }
    for (size_t index = sorter->heap.count / 2; index-- > 0;)
        sift_down(&sorter->heap, index);
    return true;
}

bool sorter_next(struct sorter *sorter, struct span *record, struct error *error)
{
    struct list *heap = &sorter->heap;
    *record = (struct span){0};
    while (heap->count > 0 && !record->bytes) {
        const unsigned char *stored = head(heap, 0);
        if (!sorter->has_last || compare(stored, sorter->last) != 0) {
            memcpy(sorter->last, stored, 1U + stored[0]);
            sorter->has_last = true;
            *record = (struct span){(const char *)sorter->last + 1, stored[0]};
        }
        struct run *run = heap->items[0];
        run->at += 1U + stored[0];
        if (!fill_window(sorter, run, error))
            return false;
        if (run->at == run->filled)
            heap->items[0] = heap->items[--heap->count];
        sift_down(heap, 0);
    }
    return true;
}
