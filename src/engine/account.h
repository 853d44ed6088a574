/* engine/account.h: an account's settings. Its body in the catalog is
 *   {"id", "consistency": "Session", "serverless": false, "burstCapacity": false}
 * and whatever else the management API keeps there. */
#pragma once
#include "engine/call.h"
#include "json/json.h"

typedef struct {
    Consistency consistency;
    bool serverless, burst_capacity;
} AccountSettings;

AccountSettings account_settings(Json body);
