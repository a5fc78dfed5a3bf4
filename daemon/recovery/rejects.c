/* The pairs that a replay cannot add: the first few go into its report, and all into a file. */
#include "recovery/recovery.h"

#include <errno.h>
#include <string.h>

enum { REJECTS_SHOWN = 5, ID_SHOWN = 300 };

bool rejects_open(struct rejects *rejects, const char *path, struct error *error)
{
    rejects->path = path;
    rejects->file = path ? fopen(path, "wx") : NULL; /* Never overwrite what may be a backup. */
    return !path || rejects->file ||
           FAIL(error, ERROR_INPUT, "cannot create %s for --rejects: %s", path, strerror(errno));
}

static void add_id(struct text *text, const char *before, struct span id)
{
    text_add(text, before);
    text_add_printable(text, id.bytes ? id : span_of("NULL"), ID_SHOWN);
}

void rejects_add(struct rejects *rejects, const struct relation *relation, struct span id,
                 struct span user, const char *reason)
{
    if (++rejects->count <= REJECTS_SHOWN) {
        text_format(&rejects->first, "  %s %s", relation->verb, relation->type->name);
        add_id(&rejects->first, " ", id);
        add_id(&rejects->first, " by user ", user);
        text_format(&rejects->first, ": %s\n", reason);
    }
    if (!rejects->file)
        return;
    struct text ids = {0};
    add_id(&ids, "\t", id);
    add_id(&ids, "\t", user);
    fprintf(rejects->file, "%s\t%s%s\t%s\n", relation->verb, relation->type->name,
            text_string(&ids), reason);
    text_free(&ids);
}

static int compare_dead_letters(const void *a, const void *b)
{
    return strcmp((*(struct dead_letter *const *)a)->event,
                  (*(struct dead_letter *const *)b)->event);
}

void rejects_add_batch(struct rejects *rejects, struct batch *batch)
{
    struct text description = {0};
    list_sort(&batch->dead_letters, compare_dead_letters);
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].changes.count; j++) {
            const struct change *change = batch->relations[i].changes.items[j];
            if (change->events.count == 0 || change->add || change->pair.active)
                continue;
            const struct event *event = change->events.items[0];
            text_clear(&description);
            event_describe(event, &description);
            struct dead_letter key = {.event = text_string(&description)};
            const struct dead_letter *letter =
                list_find(&batch->dead_letters, &key, compare_dead_letters);
            struct id id = id_with_capitals(event->id, event->details->id_capitals);
            struct id user = id_with_capitals(event->user, event->details->user_capitals);
            rejects_add(rejects, event->relation, span_of(id.text), span_of(user.text),
                        letter->reason);
        }
    }
    text_free(&description);
}

bool rejects_close(struct rejects *rejects, bool replay_ok, struct error *error)
{
    if (!rejects->file)
        return replay_ok;
    bool written = !ferror(rejects->file);
    written = fclose(rejects->file) == 0 && written;
    if (!replay_ok) /* The list is incomplete, and would be in the way of the next try. */
        remove(rejects->path);
    return replay_ok && (written || FAIL(error, ERROR_INPUT,
                                         "the replay has finished, but %s is incomplete: is its "
                                         "disk full?",
                                         rejects->path));
}
