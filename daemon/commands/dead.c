#include "commands/command.h"

#include "base/log.h"
#include "commands/output.h"
#include "mysql/dead_letters.h"
#include "mysql/schema.h"

#include <inttypes.h>

static void print_line(const struct stored_letter *letter, void *context)
{
    (void)context;
    printf("%" PRId64 "\t%sZ\t%s\t%s\t%s\n", letter->id, letter->created_at, letter->entry,
           letter->event, letter->reason);
}

/* One at a time, so that memory does not grow with the list. The context counts them. */
static void print_element(const struct stored_letter *letter, void *context)
{
    size_t *printed = context;
    json_t *object = json_pack("{s:I, s:s, s:s, s:s, s:s}", "id", (json_int_t)letter->id,
                               "created_at", letter->created_at, "entry", letter->entry, "event",
                               letter->event, "reason", letter->reason);
    fputs((*printed)++ > 0 ? ",\n " : "[", stdout);
    print_json(object);
    json_decref(object);
}

bool command_dead_list(const struct invocation *invocation, struct error *error)
{
    bool json = invocation->flags & FLAG_JSON;
    struct db *db = db_new(invocation->config, DB_READER);
    struct dead_count count;
    size_t printed = 0;
    bool ok = db_require_own_tables(db, error) && db_count_dead_letters(db, &count, error) &&
              db_list_dead_letters(db, json ? print_element : print_line, &printed, error);
    if (ok && json)
        puts(printed > 0 ? "]" : "[]");
    if (ok && count.unlisted > 0)
        log_warning("%" PRId64 " more were only counted, past dead_letter_limit", count.unlisted);
    db_free(db);
    return ok;
}
