#include "engine/account.h"

AccountSettings account_settings(Json body) {
    AccountSettings settings = {.serverless = json_is_true(json_field(body, "serverless")),
                                .burst_capacity = json_is_true(json_field(body, "burstCapacity"))};
    if (!consistency_parse(json_text(json_field(body, "consistency")), &settings.consistency))
        settings.consistency = CONSISTENCY_SESSION;
    return settings;
}
