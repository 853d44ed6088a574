/* api/cluster/regions.h: the regions that the account document lists. */
#pragma once
#include "api/route.h"

/* [{"name", "databaseAccountEndpoint"}], with the write region first. */
Json regions_list(const Exchange *exchange);
/* A 403/3, on which SDKs go to the write region, if the route writes and this node only reads. */
MUST_USE bool regions_check_write(const Exchange *exchange, const ApiRoute *route, Error *error);
