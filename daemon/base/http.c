#include "base/http.h"

#include "base/memory.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum { CONNECTIONS_MAX = 64, IDLE_SECONDS = 10 };

struct http {
    const struct http_page *pages;
    void *context;
    struct MHD_Daemon *server;
};

static unsigned show(const struct http *http, const char *method, const char *path,
                     struct text *body)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    for (const struct http_page *page = http->pages; page->path; page++)
        if (strcmp(page->path, path) == 0)
            return page->show(http->context, body) ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    for (const struct http_page *page = http->pages; page->path; page++)
        text_format(body, "%s\n", page->path);
    return MHD_HTTP_NOT_FOUND;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signature */
static enum MHD_Result answer(void *http, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    struct text body = {0};
    unsigned status = show(http, method, path, &body);
    struct MHD_Response *response = memory_checked(
        MHD_create_response_from_buffer(body.length, body.bytes, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    text_free(&body);
    return result;
}

struct http *http_open(const char *host, int64_t port, const struct http_page *pages, void *context,
                       struct error *error)
{
    struct addrinfo *address = NULL;
    int problem = getaddrinfo(host, digits_of(port).text,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (problem) {
        error_set(error, ERROR_INPUT, "cannot listen on %s: %s", host, gai_strerror(problem));
        return NULL;
    }
    struct http *http = memory_new(sizeof *http);
    *http = (struct http){pages, context};
    unsigned flags =
        MHD_USE_AUTO_INTERNAL_THREAD | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    http->server =
        MHD_start_daemon(flags, (uint16_t)port, NULL, NULL, answer, http, //
                         MHD_OPTION_SOCK_ADDR, address->ai_addr,          //
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!http->server) {
        error_set(error, ERROR_INPUT, "cannot listen on %s port %d: %s", host, (int)port,
                  strerror(errno));
        free(http);
        http = NULL;
    }
    freeaddrinfo(address);
    return http;
}

void http_close(struct http *http)
{
    MHD_stop_daemon(http->server);
    free(http);
}
