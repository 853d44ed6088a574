/* engine/meter.h: a physical partition's RU budget, and its use over time. Any thread may call it,
 * and no call waits for long. */
#pragma once
#include "base/clock.h"
#include "base/error.h"

typedef struct Meter Meter;

MUST_USE Meter *meter_open(const Clock *clock);
MUST_USE Meter *meter_retain(Meter *meter);
/* Accepts NULL. */
void meter_release(Meter *meter);

/* With `burst`, a budget under 3,000 RU/s banks what it leaves unused. */
void meter_set_budget(Meter *meter, double ru_per_s, bool burst);

/* 0 while the balance is positive; otherwise how long until it is. */
uint32_t meter_wait_ms(Meter *meter);
/* May overdraw the balance; the debt carries into later seconds. */
void meter_charge(Meter *meter, double ru);
void meter_count_throttled(Meter *meter);
