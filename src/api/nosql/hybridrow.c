#include "api/nosql/hybridrow.h"

#include <zlib.h>

#include "base/encoding.h"

enum { VERSION = 0x81, SEGMENT_SIZE = 10, RECORD_HEADER_SIZE = 13, RESOURCE_TYPE_ITEM = 2 };

enum {
    SCHEMA_SEGMENT = 0x7FFFD8F0,
    SCHEMA_RECORD = 0x7FFFD8F1,
    SCHEMA_OPERATION = 0x7FE15470,
    SCHEMA_RESULT = 0x7FE15471,
};

typedef enum {
    SPARSE_NULL = 0x01,
    SPARSE_FALSE = 0x02,
    SPARSE_TRUE = 0x03,
    SPARSE_I32 = 0x07,
    SPARSE_U32 = 0x0B,
    SPARSE_F64 = 0x10,
    SPARSE_TEXT = 0x14,
    SPARSE_BINARY = 0x15,
} SparseType;

/* A field's token is its place in its schema. A fixed or sized one has that presence bit. */
typedef enum {
    OPERATION_TYPE = 1,
    OPERATION_RESOURCE_TYPE,
    OPERATION_KEY,
    OPERATION_EFFECTIVE_KEY,
    OPERATION_ID,
    OPERATION_BINARY_ID,
    OPERATION_BODY,
    OPERATION_INDEXING,
    OPERATION_IF_MATCH,
    OPERATION_IF_NONE_MATCH,
    OPERATION_TTL,
    OPERATION_MINIMAL,
    OPERATION_TOKENS,
} OperationField;

enum {
    RESULT_STATUS = 1,
    RESULT_SUBSTATUS,
    RESULT_ETAG,
    RESULT_BODY,
    RESULT_RETRY_AFTER,
    RESULT_CHARGE,
};

static const char *const operation_fields[OPERATION_TOKENS] = {
    [OPERATION_EFFECTIVE_KEY] = "effectivePartitionKey", [OPERATION_BINARY_ID] = "binaryId",
    [OPERATION_INDEXING] = "indexingDirective",          [OPERATION_IF_MATCH] = "ifMatch",
    [OPERATION_IF_NONE_MATCH] = "ifNoneMatch",           [OPERATION_TTL] = "timeToLiveInSeconds",
    [OPERATION_MINIMAL] = "minimalReturnPreference",
};

static unsigned presence_bit(unsigned token) {
    return 1U << (token - 1);
}

static uint32_t take_le32(ByteReader *reader) {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        value |= (uint32_t)take_byte(reader) << shift;
    return value;
}

static void put_little_endian(Buffer *out, uint64_t value, size_t size) {
    value = htole64(value);
    buffer_add(out, slice_make(&value, size));
}

static bool take_schema(ByteReader *reader, uint32_t schema) {
    return take_byte(reader) == VERSION && take_le32(reader) == schema;
}

static void put_schema(Buffer *out, uint32_t schema) {
    buffer_add_byte(out, VERSION);
    put_little_endian(out, schema, 4);
}

static uint32_t checksum(Slice row) {
    return (uint32_t)crc32_z(0, (const Bytef *)row.data, row.size);
}

static bool malformed(Error *error, const char *cause) {
    return error_bad_request(error, "The HybridRow body is malformed: %s.", cause);
}

static bool unsupported(Error *error, OperationField field) {
    return error_bad_request(error, "The HybridRow field '%s' is not supported.",
                             operation_fields[field]);
}

bool hybridrow_is_stream(Slice bytes) {
    return bytes.size && (uint8_t)bytes.data[0] == VERSION;
}

bool hybridrow_take_segment(ByteReader *stream, Error *error) {
    if (!take_schema(stream, SCHEMA_SEGMENT))
        return malformed(error, "it does not start with a RecordIO segment");
    take_byte(stream);
    uint32_t size = take_le32(stream);
    if (size >= SEGMENT_SIZE)
        take_bytes(stream, size - SEGMENT_SIZE);
    return (size >= SEGMENT_SIZE && !stream->failed) ||
           malformed(error, "its segment has a wrong length");
}

/* A name is a token, or is spelled out. One that the schema does not know gives 0. */
static uint64_t take_sparse_name(ByteReader *row) {
    uint64_t token = take_varint(row);
    if (token < OPERATION_TOKENS)
        return token;
    Slice name = take_bytes(row, token - OPERATION_TOKENS);
    for (size_t i = OPERATION_INDEXING; i < OPERATION_TOKENS; i++)
        if (slice_is(name, operation_fields[i]))
            return i;
    return 0;
}

static bool take_sparse_field(ByteReader *row, HybridOperation *operation, Error *error) {
    SparseType type = take_byte(row);
    uint64_t field = take_sparse_name(row);
    Slice text = {0};
    switch (type) {
    case SPARSE_NULL:
        return true;
    case SPARSE_FALSE:
    case SPARSE_TRUE:
        break;
    case SPARSE_I32:
    case SPARSE_U32:
    case SPARSE_F64:
        take_bytes(row, type == SPARSE_F64 ? 8 : 4);
        break;
    case SPARSE_TEXT:
    case SPARSE_BINARY:
        text = take_sized(row);
        break;
    default:
        return malformed(error, "a field has an unknown type");
    }
    Slice *texts[OPERATION_TOKENS] = {[OPERATION_INDEXING] = &operation->indexing_directive,
                                      [OPERATION_IF_MATCH] = &operation->if_match,
                                      [OPERATION_IF_NONE_MATCH] = &operation->if_none_match};
    if (field == OPERATION_TTL)
        return unsupported(error, OPERATION_TTL);
    if (field == OPERATION_MINIMAL)
        operation->minimal = type == SPARSE_TRUE;
    if (texts[field] && type != SPARSE_TEXT)
        return malformed(error, "a text field has another type");
    if (texts[field])
        *texts[field] = text;
    return true;
}

static bool read_operation(ByteReader *row, HybridOperation *operation, Error *error) {
    if (!take_schema(row, SCHEMA_OPERATION))
        return malformed(error, "a row is not a batch operation");
    unsigned present = take_byte(row);
    *operation = (HybridOperation){.type = (int32_t)take_le32(row)};
    if (take_le32(row) != RESOURCE_TYPE_ITEM || !(present & presence_bit(OPERATION_TYPE)))
        return malformed(error, "a row is not an operation on an item");

    Slice *sized[OPERATION_TOKENS] = {[OPERATION_KEY] = &operation->partition_key,
                                      [OPERATION_ID] = &operation->id,
                                      [OPERATION_BODY] = &operation->body};
    for (OperationField field = OPERATION_KEY; field <= OPERATION_BODY; field++) {
        if (!(present & presence_bit(field)))
            continue;
        if (!sized[field])
            return unsupported(error, field);
        *sized[field] = take_sized(row);
    }
    while (row->rest.size)
        if (!take_sparse_field(row, operation, error))
            return false;
    if (row->failed)
        return malformed(error, "a field runs past the end of its row");
    return utf8_is_valid(operation->id) || malformed(error, "an id is not UTF-8");
}

bool hybridrow_take_operation(ByteReader *stream, HybridOperation *operation, Error *error) {
    if (!take_schema(stream, SCHEMA_RECORD))
        return malformed(error, "a record header is missing");
    uint32_t size = take_le32(stream), expected = take_le32(stream);
    ByteReader row = {.rest = take_bytes(stream, size)};
    if (stream->failed)
        return malformed(error, "a record is cut short");
    if (checksum(row.rest) != expected)
        return malformed(error, "a record fails its CRC check");
    return read_operation(&row, operation, error);
}

void hybridrow_put_segment(Buffer *out) {
    put_schema(out, SCHEMA_SEGMENT);
    buffer_add_byte(out, 1);
    put_little_endian(out, SEGMENT_SIZE, 4);
}

static void put_sparse_number(Buffer *out, SparseType type, uint8_t token, uint64_t bits) {
    buffer_add_byte(out, type);
    buffer_add_byte(out, token);
    put_little_endian(out, bits, type == SPARSE_F64 ? 8 : 4);
}

static void put_result_row(Buffer *out, const HybridResult *result) {
    put_schema(out, SCHEMA_RESULT);
    buffer_add_byte(out, presence_bit(RESULT_STATUS) | presence_bit(RESULT_SUBSTATUS) |
                             (result->etag.size ? presence_bit(RESULT_ETAG) : 0) |
                             (result->body.size ? presence_bit(RESULT_BODY) : 0));
    put_little_endian(out, result->status, 4);
    put_little_endian(out, result->substatus, 4);
    if (result->etag.size)
        put_sized(out, result->etag);
    if (result->body.size)
        put_sized(out, result->body);
    if (result->retry_after_ms)
        put_sparse_number(out, SPARSE_U32, RESULT_RETRY_AFTER, result->retry_after_ms);
    if (result->charge != 0) {
        uint64_t bits;
        memcpy(&bits, &result->charge, sizeof bits);
        put_sparse_number(out, SPARSE_F64, RESULT_CHARGE, bits);
    }
}

void hybridrow_put_result(Buffer *out, const HybridResult *result) {
    /* The header describes the row, so it is filled in afterwards. */
    size_t header_at = out->size;
    buffer_reserve(out, RECORD_HEADER_SIZE);
    out->size += RECORD_HEADER_SIZE;
    put_result_row(out, result);
    Slice row = slice_skip(buffer_slice(out), header_at + RECORD_HEADER_SIZE);
    Buffer header = {.data = out->data + header_at, .capacity = out->capacity - header_at};
    put_schema(&header, SCHEMA_RECORD);
    put_little_endian(&header, row.size, 4);
    put_little_endian(&header, checksum(row), 4);
}
