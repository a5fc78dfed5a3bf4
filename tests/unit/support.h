/* What the unit tests share: cmocka, and models that are bound with no server. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "config/load.h"
#include "model/batch.h"
#include "tables/bind.h"

/* One line. */
#define SERVERS "redis = {}; mysql = { user = \"app\"; database = \"forum\"; };\n"

/* A config with these settings, bound to tables whose ids are all BIGINT UNSIGNED. */
struct config *open_bound(const char *settings);

/* Adds an entry whose fields are these words. Its id is the next whole second. */
void add_words(struct batch *batch, const char *words);

void assert_contains(const char *text, const char *part);

#endif
