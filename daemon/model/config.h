#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include "model/relation.h"

struct endpoint {
    const char *host;
    int64_t port;
};

struct tls_config {
    bool on;
    const char *ca; /* files, as are ours, if we show one: */
    const char *cert, *key;
};

/* Once the config is open, `password` has what the file or the variable holds. */
struct login {
    const char *user, *password;
    const char *password_file, *password_env;
};

struct sentinel_config {
    const char *master; /* NULL without Sentinel */
    struct list endpoints;
    struct login login;
};

/* Either `socket`, or `endpoint`, or for Redis `sentinel`. */
struct server_config {
    const char *socket;
    struct endpoint endpoint;
    struct sentinel_config sentinel;
    struct login login;
    struct tls_config tls;
    int64_t timeout_ms;
    const char *database; /* MySQL */
    int64_t db;           /* Redis */
    const char *address;  /* for messages */
};

struct config {
    struct server_config redis, mysql;
    const char *stream;
    int64_t flush_interval_ms, batch_size;
    int64_t backlog_limit, dead_letter_limit;
    int64_t retain_ms, retain_events;
    int64_t keep_ms;
    int64_t lease_ms;
    int64_t fix_limit_percent;
    bool resume_automatically;
    struct endpoint metrics; /* off if its port is 0 */
    const char *log_format;
    struct model model;
    bool bound; /* the model, to its tables */

    /* Storage for all of the above. */
    struct source *file, *defaults;
    struct arena tables;
};

#endif
