/* Sorts more events than fit in memory, by relation, pair and stream order. A dump's rows come
 * before every stream entry, and among themselves in the order of their times, with NULL last.
 *
 * Each field of a record is its length in one byte, and then an id's characters or a number's
 * bytes, most significant first. So memcmp orders the fields as id_compare and < do.
 *
 * Ids whose column ignores case come back in lower case, with their capitals noted in the event, so
 * that all spellings of a pair are together. */
#include "recovery/recovery.h"

#include <ctype.h>
#include <string.h>

enum { ADDS = 1, AT_IS_LOCAL = 2 };

static void put_id(char **at, const struct id_rule *rule, const char *id)
{
    size_t length = strlen(id);
    *(*at)++ = (char)length;
    for (size_t i = 0; i < length; i++)
        *(*at)++ = (char)(rule->mixed ? tolower((unsigned char)id[i]) : id[i]);
}

static void put_number(char **at, uint64_t number)
{
    int length = number ? 8 - __builtin_clzll(number) / 8 : 0;
    *(*at)++ = (char)length;
    while (length-- > 0)
        *(*at)++ = (char)(number >> (8 * length));
}

static void take_id(const char **at, struct id *id)
{
    size_t length = (size_t) * (*at)++;
    memcpy(id->text, *at, length);
    id->text[length] = '\0';
    *at += length;
}

static uint64_t take_number(const char **at)
{
    uint64_t number = 0;
    for (char length = *(*at)++; length > 0; length--)
        number = number << 8 | (unsigned char)*(*at)++;
    return number;
}

bool sorted_events_add(struct sorter *sorter, const struct event *event, struct error *error)
{
    const struct replay_details *details = event_details(event);
    char record[SORTER_RECORD_MAX];
    char *at = record;
    put_number(&at, event->relation->index);
    put_id(&at, &event->relation->id_rule, event->id);
    put_id(&at, &event->relation->user_rule, event->user);
    put_number(&at, event->entry.ms);
    put_number(&at, event->entry.sequence);
    put_number(&at, details->at_is_null);
    put_number(&at, (uint64_t)event->at_ms);
    put_number(&at, details->saved_at);
    put_number(&at, details->id_capitals | id_capitals(event->id));
    put_number(&at, details->user_capitals | id_capitals(event->user));
    *at++ = (char)((event->adds ? ADDS : 0) | (details->at_is_local ? AT_IS_LOCAL : 0));
    return sorter_add(sorter, (struct span){record, (size_t)(at - record)}, error);
}

bool sorted_events_next(struct sorter *sorter, const struct model *model, struct sorted_event *next,
                        struct error *error)
{
    struct span record;
    struct event *event = &next->event;
    *event =
        (struct event){.id = next->id.text, .user = next->user.text, .details = &next->details};
    next->details = (struct replay_details){0};
    if (!sorter_next(sorter, &record, error))
        return false;
    const char *at = record.bytes;
    if (!at)
        return true;
    event->relation = model->relations.items[take_number(&at)];
    take_id(&at, &next->id);
    take_id(&at, &next->user);
    event->entry.ms = take_number(&at);
    event->entry.sequence = take_number(&at);
    next->details.at_is_null = take_number(&at);
    event->at_ms = (int64_t)take_number(&at);
    next->details.saved_at = take_number(&at);
    next->details.id_capitals = take_number(&at);
    next->details.user_capitals = take_number(&at);
    event->adds = *at & ADDS;
    next->details.at_is_local = *at & AT_IS_LOCAL;
    return true;
}
