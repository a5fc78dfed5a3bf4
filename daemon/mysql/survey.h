/* Reads what `init --suggest` guesses from. It writes nothing, and scans no table to its end. */
#ifndef MYSQL_SURVEY_H
#define MYSQL_SURVEY_H

#include "adopt/suggest/survey.h"
#include "mysql/connection.h"

MUST_CHECK bool db_survey(struct db *db, struct survey *survey, struct error *error);

#endif
