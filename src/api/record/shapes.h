/* api/record/shapes.h: describes served requests to the recorder, if there is one. A shape has no
 * credential, item, id, partition key value or parameter value, other than a row count. */
#pragma once
#include "api/exchange.h"
#include "engine/items.h"
#include "engine/query.h"

/* Each needs the exchange's container open. */
void record_operation(const Exchange *exchange, const ItemOperation *operation);
void record_transaction(const Exchange *exchange);

/* An SDK turns one query into a plan request, rewrites for each range, and later pages. Give each
 * of them here: only the first counts. */
void record_query(const Exchange *exchange, const QueryRequest *request, bool is_plan);
