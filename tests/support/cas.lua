-- The compare-and-swap that vstate replaces. KEYS: the entry. ARGV: version, framed value, TTL in ms.
local start = redis.call('GETRANGE', KEYS[1], 0, 27)
if #start == 0 then
  return 0
end
local version = '0'
local digits, after = start:match('^{"@v":(%d+)(.?)')
if digits then
  if after ~= ',' and after ~= '}' then
    return 0
  end
  version = digits
end
if version ~= ARGV[1] then
  return 0
end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1
