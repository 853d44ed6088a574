/* api/server_routes.h: Orrery's own routes for its health, its certificate and its keys. */
#pragma once
#include "api/route.h"

extern const ApiRouteTable server_routes;
