/* api/access/access.h: decides whether a request may use its route. */
#pragma once
#include "api/access/keyring.h"
#include "api/route.h"

/* Fills the exchange's grant. A credential that is missing or not genuine is a 401; one that is out
 * of date or not enough, a 403. */
MUST_USE bool access_check(Keyrings *keyrings, Access access, Exchange *exchange, Error *error);
/* Whether a route with this rule may change anything. */
bool access_writes(Access access);
