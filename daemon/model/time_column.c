#include "model/time_column.h"

#include "base/clock.h"

#include <string.h>

#define DATETIME_MAX_MS INT64_C(253402300799999) /* the end of the year 9999 */
#define TIMESTAMP_MAX_MS (INT32_MAX * SECOND_MS)

static bool fit_epoch(struct time_column *time, const struct column_info *info, struct error *error)
{
    bool wide = column_is(info, "bigint");
    if (wide && !time->unit)
        return FAIL(error, ERROR_INPUT,
                    "can hold seconds or milliseconds: add time_unit = \"s\"; or \"ms\" beside it");
    bool seconds = !time->unit || strcmp(time->unit, "s") == 0;
    if (!wide && !seconds)
        return FAIL(error, ERROR_INPUT, "is too small for milliseconds: remove time_unit");
    time->kind = TIME_EPOCH;
    time->step_ms = seconds ? SECOND_MS : 1;
    if (!wide)
        time->max_ms = (int64_t)column_integer_max(info) * SECOND_MS;
    return true;
}

bool time_column_fit(struct time_column *time, const struct column_info *info, struct error *error)
{
    *time = (struct time_column){time->name, time->zone, time->unit, .step_ms = 1,
                                 .max_ms = DATETIME_MAX_MS};
    if (!info)
        return true;
    if (time->zone && !column_is(info, "datetime"))
        return FAIL(error, ERROR_INPUT, "is no DATETIME, so it has no zone: remove time_zone");
    if (column_integer_max(info) >= INT32_MAX)
        return fit_epoch(time, info, error);
    if (!column_is_time(info))
        return FAIL(error, ERROR_INPUT,
                    "is of type %s, but must be DATETIME, TIMESTAMP, INT or BIGINT", info->type);
    if (time->unit)
        return FAIL(error, ERROR_INPUT, "is no integer, so it has no unit: remove time_unit");
    if (column_is(info, "timestamp")) {
        time->kind = TIME_TIMESTAMP;
        time->min_ms = SECOND_MS;
        time->max_ms = TIMESTAMP_MAX_MS;
    }
    for (int digits = info->fraction_digits; digits < 3; digits++)
        time->step_ms *= 10;
    return true;
}
