#include "tools/replay_dump.h"

#include "base/stop.h"
#include "model/dumped.h"
#include "tools/spool.h"

#include <inttypes.h>
#include <string.h>

enum { ROWS_BETWEEN_LOOKS = 65536 };

struct source {
    struct dump_table table;         /* first, so that a row leads here */
    const struct relation *relation; /* NULL for the checkpoint's table */
    bool counts; /* It is the first of those with this name, which all get the same rows. */
};

struct reading {
    struct tool *tool;
    struct sorter *spool;
    struct checkpoint *checkpoint;
    struct replay_report *report;
};

static const char *const checkpoint_columns[] = {"stream", "term", "epoch", "position",
                                                 "dead_unlisted"};
enum { STREAM, TERM, EPOCH, POSITION };

static void take_checkpoint(const struct reading *reading, const struct span *values)
{
    if (span_is(values[STREAM], reading->tool->config->stream) && values[EPOCH].bytes &&
        values[POSITION].bytes &&
        entry_id_parse(values[POSITION].bytes, &reading->checkpoint->position))
        reading->checkpoint->epoch = epoch_of(values[EPOCH].bytes);
}

static bool take_row(void *context, const struct dump_row *row, struct error *error)
{
    const struct reading *reading = context;
    const struct source *source = (const struct source *)row->table;
    struct replay_report *report = reading->report;
    if (!source->relation) {
        take_checkpoint(reading, row->values);
        return true;
    }
    if (source->counts && ++report->rows % ROWS_BETWEEN_LOOKS == 0) {
        progress_show(&reading->tool->progress, "%" PRId64 " rows read", report->rows);
        if (stop_requested())
            return FAIL(error, ERROR_NO, "interrupted: nothing was changed");
    }
    struct spooled spooled;
    enum dumped dumped =
        dumped_event(source->relation, row, &spooled.id, &spooled.user, &spooled.event);
    report->inactive += dumped == DUMPED_INACTIVE;
    report->unusable += dumped == DUMPED_UNUSABLE;
    return dumped != DUMPED_PAIR || spool_add(reading->spool, &spooled.event, error);
}

static void add_checkpoint_source(struct list *sources, struct arena *arena)
{
    struct source *source = arena_new(arena, sizeof *source);
    source->table.name = "likesync_checkpoint";
    for (size_t i = 0; i < COUNT_OF(checkpoint_columns); i++) {
        struct dump_column *column = arena_new(arena, sizeof *column);
        *column = (struct dump_column){checkpoint_columns[i], ""};
        list_append_in(arena, &source->table.wanted, column);
        list_append_in(arena, &source->table.live, arena_string(arena, column->name));
    }
    list_append_in(arena, sources, source);
}

static void add_sources(const struct model *model, struct list *sources, struct text *names,
                        struct arena *arena)
{
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        struct source *source = arena_new(arena, sizeof *source);
        *source = (struct source){dumped_table(relation, arena), relation, true};
        for (size_t j = 0; j < i; j++)
            if (strcmp(((struct source *)sources->items[j])->table.name, source->table.name) == 0)
                source->counts = false;
        if (source->counts)
            text_join(names, ", ", source->table.name);
        list_append_in(arena, sources, source);
    }
    add_checkpoint_source(sources, arena);
}

static bool has_a_relation(const struct list *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        const struct source *source = sources->items[i];
        if (source->relation && source->table.seen)
            return true;
    }
    return false;
}

bool replay_read_dump(struct tool *tool, const struct replay_options *options, struct sorter *spool,
                      struct checkpoint *checkpoint, struct replay_report *report,
                      struct error *error)
{
    struct arena arena = {0};
    struct text wanted = {0};
    struct text found = {0};
    struct reading reading = {tool, spool, checkpoint, report};
    struct dump_request request = {options->path, options->database, .take = take_row,
                                   .context = &reading, .names = &found};
    add_sources(tool->model, &request.tables, &wanted, &arena);
    bool ok = dump_read(&request, error) &&
              (has_a_relation(&request.tables) ||
               FAIL(error, ERROR_INPUT, "%s has none of the config's tables (%s). It has: %s",
                    options->path, text_string(&wanted),
                    found.length > 0 ? text_string(&found) : "no table"));
    text_free(&wanted);
    text_free(&found);
    arena_free(&arena);
    return ok;
}
