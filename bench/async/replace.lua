-- wrk -s replace.lua URL -- KEYS SIZE: replaces the values of random keys with SIZE new bytes.
local keys, rest

function init(args)
  keys = tonumber(args[1])
  rest = " HTTP/1.1\r\nHost: kv\r\nContent-Length: " .. args[2] .. "\r\n\r\n"
    .. string.rep("y", tonumber(args[2]))
end

function request()
  return "PUT /keys/" .. math.random(0, keys - 1) .. rest
end

function done(summary, latency)
  local errors = summary.errors
  print("errors=" .. errors.connect + errors.read + errors.write + errors.status + errors.timeout)
  print("requests_per_s=" .. summary.requests / summary.duration * 1e6)
  for name, percent in pairs({ p50 = 50, p99 = 99, p999 = 99.9 }) do
    print(name .. "_ms=" .. latency:percentile(percent) / 1000)
  end
  print("max_ms=" .. latency.max / 1000)
end
