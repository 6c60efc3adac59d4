-- lua mix.lua [ROUNDS]: a log analyser in miniature, which keeps the interpreter's small C functions busy.
-- No table is keyed by an object, as that would make the call counts depend on addresses.

local rounds = tonumber(arg[1]) or 180

local state = 1
local function random(n)
  state = (state * 1103515245 + 12345) % 2147483648
  return (state >> 8) % n + 1
end

local verbs = { "GET", "PUT", "POST", "HEAD" }
local folders = { "index", "search", "cart", "image", "user", "order", "help" }

local function write_log(count)
  local lines = {}
  for i = 1, count do
    local size = random(20) == 1 and "-" or tostring(random(50000))
    local path = "/" .. folders[random(#folders)] .. "/" .. random(40)
    table.insert(lines, string.format("%d %s %s %s", i, verbs[random(#verbs)], path, size))
  end
  return table.concat(lines, "\n")
end

local Request = {}
Request.__index = Request
Request.__lt = function(a, b)
  return a.size < b.size
end

function Request.parse(line)
  local time, verb, path, size = line:match("^(%d+) (%u+) (%S+) (%S+)$")
  size = tonumber(size) or error({ line = line })
  return setmetatable({ time = tonumber(time), verb = verb:lower(), path = path, size = size }, Request)
end

local function read_log(text)
  local requests, refused = {}, 0
  for line in text:gmatch("[^\n]+") do
    local ok, request = pcall(Request.parse, line)
    if ok then
      requests[#requests + 1] = request
    else
      refused = refused + 1
    end
  end
  return requests, refused
end

local function new_summary()
  local count, largest = 0, 0
  return function(size)
    count, largest = count + 1, math.max(largest, size)
    return count, largest
  end
end

local function summarise(requests)
  local summaries, paths = {}, {}
  for _, request in ipairs(requests) do
    if not summaries[request.path] then
      summaries[request.path] = new_summary()
      table.insert(paths, request.path)
    end
    summaries[request.path](request.size)
  end
  table.sort(paths)
  return coroutine.wrap(function()
    for _, path in ipairs(paths) do
      coroutine.yield(path:gsub("%d", "#"):upper(), summaries[path](0))
    end
  end)
end

local function insert(node, key)
  if not node then
    return { key = key }
  end
  local side = key < node.key and "left" or "right"
  node[side] = insert(node[side], key)
  return node
end

local function height(node)
  return node and 1 + math.max(height(node.left), height(node.right)) or 0
end

local checksum = 0
local function mix(value)
  checksum = (checksum * 31 + value) % 1000000007
end

for _ = 1, rounds do
  local requests, refused = read_log(write_log(2000))
  mix(refused)

  local by_size
  for i = 1, #requests, 4 do
    by_size = insert(by_size, requests[i].size)
  end
  mix(height(by_size))

  table.sort(requests)
  mix(requests[#requests // 2].size)

  for path, count, largest in summarise(requests) do
    for i = 1, #path do
      mix(path:byte(i))
    end
    mix(count * largest)
  end
end
print(string.format("%d rounds, checksum %d", rounds, checksum))
