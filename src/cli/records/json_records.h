/* cli/records/json_records.h: the objects of a JSON array, or objects one after another. */
#pragma once
#include "cli/records/records.h"
#include "cli/records/source.h"

MUST_USE bool json_records_each(Source *source, RecordVisitor visit, void *context, Error *error);
