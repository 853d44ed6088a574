/* api/management/throughput.h: the throughput of a database or container, in the management API. */
#pragma once
#include "api/management/placement.h"

/* From {"throughput"} or {"autoscaleSettings": {"maxThroughput"}}. With neither, its mode is none.
 */
MUST_USE bool throughput_read(Json settings, Throughput *throughput, Error *error);

/* Gives it to the resource that the path names, which must have throughput in that mode. */
MUST_USE bool throughput_set(Exchange *exchange, Throughput throughput, Error *error);
