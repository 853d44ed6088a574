-- For wrk. It takes its settings from the environment:
--   READS     a file of whole requests, each ended by a zero byte, to send in turn
--   WRITES    a file with the head of a write, the item template, its slots and the prose
--   FIRST     the number of the first item to insert, or
--   COUNT     how many items there are, to change one property of a random one
--   SHARE     with both files, the share of writes
--   RATE      requests a second, if not as many as the server answers
local function setting(name)
  return tonumber(os.getenv(name) or "")
end

local function parts_of(name)
  local parts = {}
  if os.getenv(name) then
    for part in assert(io.open(os.getenv(name), "rb")):read("*a"):gmatch("%Z+") do
      parts[#parts + 1] = part
    end
  end
  return parts
end

local number, count, share, rate = setting("FIRST"), setting("COUNT"), setting("SHARE"), setting("RATE")
local reads, position, slots = {}, 0, {}
local head, template, prose, text_offset, text_size

function init()
  math.randomseed(os.time())
  reads = parts_of("READS")
  local factors
  head, template, factors, text_size, prose = unpack(parts_of("WRITES"))
  for factor, modulus in (factors or ""):gmatch("(%d+) (%d+)") do
    slots[#slots + 1] = { tonumber(factor), tonumber(modulus) }
  end
  text_offset = table.remove(slots)
end

local values = {}

local function write_request()
  number = count and math.random(count) - 1 or number + 1
  for place, slot in ipairs(slots) do
    values[place] = number * slot[1] % slot[2]
  end
  local start = number * text_offset[1] % text_offset[2]
  values[#slots + 1] = prose:sub(start + 1, start + text_size)
  values[#slots + 2] = count and math.random(1e9) or 0
  local body = template:format(unpack(values))
  return head .. "x-ms-documentdb-partitionkey: [" .. values[2] .. "]\r\ncontent-length: " .. #body
    .. "\r\n\r\n" .. body
end

function request()
  if head and (not share or math.random() < share) then
    return write_request()
  end
  position = position % #reads + 1
  return reads[position]
end

if rate then
  local ffi = require("ffi")
  ffi.cdef("int clock_gettime(int clock, long *time);")
  local time, due_ms = ffi.new("long[2]"), nil

  -- Requests are due on one schedule, whatever became of the earlier ones.
  function delay()
    ffi.C.clock_gettime(1, time)
    local now_ms = tonumber(time[0]) * 1e3 + tonumber(time[1]) / 1e6
    due_ms = (due_ms or now_ms) + 1e3 / rate
    return math.max(0, math.floor(due_ms - now_ms))
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format("RESULT %d %d %d %d %d\n", summary.requests, summary.duration,
    latency:percentile(99), summary.bytes,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
