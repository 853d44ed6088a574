/* api/admin/routes.h: Orrery's own routes, for seeing and reshaping partitions. */
#pragma once
#include "api/route.h"

extern const ApiRouteTable admin_routes;
