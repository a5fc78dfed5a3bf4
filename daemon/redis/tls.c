/* TLS for connections to Redis. In a build without hiredis_ssl, both functions fail. */
#include "redis/connect.h"

#ifdef HAVE_HIREDIS_SSL

#include <hiredis_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

bool tls_is_built_in(struct error *error)
{
    (void)error;
    return true;
}

/* The files are read for each connection, so a renewed certificate needs no restart. */
static SSL *new_session(const struct tls_config *tls, struct error *error)
{
    SSL_CTX *settings = memory_checked(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    const char *unusable = NULL;
    if (!SSL_CTX_load_verify_locations(settings, tls->ca, NULL))
        unusable = tls->ca;
    else if (tls->cert && !SSL_CTX_use_certificate_chain_file(settings, tls->cert))
        unusable = tls->cert;
    else if (tls->key && !SSL_CTX_use_PrivateKey_file(settings, tls->key, SSL_FILETYPE_PEM))
        unusable = tls->key;
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    if (unusable)
        error_set(error, ERROR_SERVER, "TLS cannot use %s: %s", unusable,
                  reason ? reason : "it must be in PEM format");
    SSL *session = unusable ? NULL : memory_checked(SSL_new(settings));
    SSL_CTX_free(settings);
    return session;
}

/* hiredis_ssl's own contexts check the chain, but not the name. */
static bool expect_host(SSL *session, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host))
        return true;
    char name[256];
    snprintf(name, sizeof name, "%s", host);
    return SSL_set1_host(session, name) && SSL_set_tlsext_host_name(session, name);
}

bool tls_begin(redisContext *context, const struct tls_config *tls, const char *host,
               struct error *error)
{
    ERR_clear_error();
    SSL *session = new_session(tls, error);
    if (!session)
        return false;
    /* Once redisInitiateSSL succeeds, the context owns the session. It also succeeds if the server
     * is silent, with the handshake unfinished. */
    bool owned = expect_host(session, host) && redisInitiateSSL(context, session) == REDIS_OK;
    if (owned && SSL_is_init_finished(session))
        return true;
    long verify_result = SSL_get_verify_result(session);
    if (verify_result != X509_V_OK)
        error_set(error, ERROR_SERVER, "TLS refuses its certificate: %s",
                  X509_verify_cert_error_string(verify_result));
    else
        error_set(error, ERROR_SERVER, "no TLS handshake (%s): is this its tls-port?",
                  context->err ? context->errstr : "no answer");
    if (!owned)
        SSL_free(session);
    return false;
}

#else

bool tls_is_built_in(struct error *error)
{
    return FAIL(error, ERROR_INPUT,
                "this build has no TLS for Redis: build likesync with hiredis_ssl, which Debian 13 "
                "has, or remove `tls` from `redis` and use a tunnel");
}

bool tls_begin(redisContext *context, const struct tls_config *tls, const char *host,
               struct error *error)
{
    (void)context, (void)tls, (void)host;
    return tls_is_built_in(error);
}

#endif
