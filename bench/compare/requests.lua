-- For wrk. Arguments: a file of whole requests, each ended by a zero byte; or a file with the head
-- of a write, then a file with the item template and its slots, the first number and how many.
local requests, position = {}, 0
local head, template, slots, first, count

local function read(path)
  return assert(io.open(path, "rb")):read("*a")
end

local function write_request()
  position = position + 1
  local number = first + (count > 0 and position * 7 % count or position)
  local values = {}
  for place, slot in ipairs(slots) do
    values[place] = string.format("%d", number * slot[1] % slot[2])
  end
  values[#values + 1] = count > 0 and math.random(1e9) or 0
  local body = template:format(unpack(values))
  return head .. "x-ms-documentdb-partitionkey: [" .. values[2] .. "]\r\ncontent-length: " .. #body
    .. "\r\n\r\n" .. body
end

function init(arguments)
  math.randomseed(os.time())
  if #arguments == 1 then
    for text in read(arguments[1]):gmatch("%Z+") do
      requests[#requests + 1] = text
    end
    return
  end
  head, first, count, slots = read(arguments[1]), tonumber(arguments[3]), tonumber(arguments[4]), {}
  local factors
  template, factors = read(arguments[2]):match("(.-)\n(.*)")
  for factor, modulus in factors:gmatch("(%d+) (%d+)") do
    slots[#slots + 1] = { tonumber(factor), tonumber(modulus) }
  end
end

function request()
  if head then
    return write_request()
  end
  position = position % #requests + 1
  return requests[position]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format("RESULT %d %d %d %d\n", summary.requests, summary.duration,
    latency:percentile(99), errors.status + errors.connect + errors.read + errors.write))
end
