/* The names and limits that applications can rely on. */
#ifndef LIKESYNC_H
#define LIKESYNC_H

#define LIKESYNC_VERSION "0.1.0"

/* The layout of the likesync_* tables, the stream's entries and the bookkeeping in Redis. */
#define LIKESYNC_FORMAT 1

#define LIKESYNC_DEFAULT_STREAM "likesync:events"

/* Bytes in an id. Its column may allow fewer. */
#define LIKESYNC_ID_MAX 64

/* Bytes in all the names and values of one event. */
#define LIKESYNC_EVENT_MAX 4096

/* Ids in one call for counts and states, and rows in one page of a list. */
#define LIKESYNC_PAGE_MAX 500

#endif
