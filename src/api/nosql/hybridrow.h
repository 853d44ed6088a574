/* api/nosql/hybridrow.h: batch operations and results as HybridRow rows in a RecordIO stream.
 * Integers are little-endian.
 *
 *   stream   segment  (record header  row)...
 *   segment  81  schema  01  i32 size of the segment
 *   header   81  schema  i32 size of the row  u32 CRC-32 of the row
 *   row      81  schema  presence bits  fixed fields  sized fields  (type  name  value)... */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

/* Fields that the row leaves out are absent slices. */
typedef struct {
    int32_t type;
    Slice partition_key, id, body;
    Slice indexing_directive, if_match, if_none_match;
    bool minimal;
} HybridOperation;

typedef struct {
    Status status;
    Substatus substatus;
    Slice etag, body; /* Left out if empty, as the next two are if 0. */
    uint32_t retry_after_ms;
    double charge;
} HybridResult;

bool hybridrow_is_stream(Slice bytes);

/* Each takes its part from the front of `stream`. The operation borrows those bytes. */
MUST_USE bool hybridrow_take_segment(ByteReader *stream, Error *error);
MUST_USE bool hybridrow_take_operation(ByteReader *stream, HybridOperation *operation,
                                       Error *error);

void hybridrow_put_segment(Buffer *out);
void hybridrow_put_result(Buffer *out, const HybridResult *result);
