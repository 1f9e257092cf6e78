package vstate.seqera;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.seqera.data.store.state.CountParams;
import io.seqera.data.store.state.CountResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.Pool;

/**
 * A provider for the stores of Seqera's lib-data-store-state-redis. Copy this file, and give the
 * class the library's two interfaces as docs/migrating.md shows.
 *
 * <p>A versioned store hands over values in a frame that it has stamped. Those go to vstate, which
 * stamps them anew. All other values, such as request ids, are stored as they are.
 */
public class VstateProvider {
  private static final Pattern FRAME = Pattern.compile("\\{\"@v\":(?:0|[1-9]\\d{0,18})(?:,|(?=}))");

  /** The library describes how to number a value in Lua, so this one operation needs a script. */
  private static final String CREATE_AND_COUNT =
      """
      local entry, hash = unpack(KEYS)
      local value, set, field, ttl = unpack(ARGV)
      local created = 1 - redis.call('EXISTS', entry)
      if created == 1 then
        local counter_value = redis.call('HINCRBY', hash, field, 1)
        local numbered = %s
        redis.call(set, entry, numbered, 'PX', ttl)
      end
      return {created, redis.call('GET', entry), redis.call('HGET', hash, field)}
      """;

  private final Pool<Jedis> pool;

  /** Takes the JedisPool that the library's own provider uses. */
  public VstateProvider(Pool<Jedis> pool) {
    this.pool = pool;
  }

  /** The string as it is stored, since the library's stores take the frame off themselves. */
  public String get(String key) {
    return withJedis(jedis -> jedis.get(key));
  }

  /** Writes with no TTL. */
  public void put(String key, String value) {
    put(key, value, null);
  }

  /** Writes whatever the key holds. */
  public void put(String key, String value, Duration ttl) {
    send(setCommand(value), ttl, key, payload(value));
  }

  /** Creates with no TTL. */
  public boolean putIfAbsent(String key, String value) {
    return putIfAbsent(key, value, null);
  }

  /** False if the key exists. */
  public boolean putIfAbsent(String key, String value, Duration ttl) {
    return send(setCommand(value), ttl, key, payload(value), "NX") != null;
  }

  /** False unless the key is at this version, which is 0 for an entry without a frame. */
  public boolean replaceIf(String key, long expected, String value, Duration ttl) {
    List<?> outcome = (List<?>) send("VSTATE.CAS", ttl, key, "" + expected, payload(value));
    // Under `vstate.legacy digest` such an entry has a negative version. The library can only
    // read it as 0, and would be refused for ever.
    if (expected == 0 && outcome.get(1) != null && text(outcome.get(1)).startsWith("-")) {
      outcome = (List<?>) send("VSTATE.CAS", ttl, key, text(outcome.get(1)), payload(value));
    }
    return text(outcome.get(0)).equals("OK");
  }

  /**
   * Creates the entry and raises the counter, or does neither.
   *
   * @param luaScript is an expression of {@code value} and {@code counter_value}, for what to store
   */
  public CountResult<String> putJsonIfAbsentAndIncreaseCount(
      String key, String value, Duration ttl, CountParams counter, String luaScript) {
    String script = CREATE_AND_COUNT.formatted(luaScript);
    List<String> keys = List.of(key, counter.getKey());
    List<String> args =
        List.of(payload(value), setCommand(value), counter.getField(), "" + ttl.toMillis());
    List<?> reply = (List<?>) withJedis(jedis -> jedis.eval(script, keys, args));
    Integer count = reply.get(2) == null ? null : Integer.valueOf((String) reply.get(2));
    return new CountResult<>(reply.get(0).equals(1L), (String) reply.get(1), count);
  }

  /** Deletes the key. */
  public void remove(String key) {
    withJedis(jedis -> jedis.del(key));
  }

  /** Empties every database of the server, as the library's own provider does. */
  public void clear() {
    withJedis(Jedis::flushAll);
  }

  private static String setCommand(String value) {
    return FRAME.matcher(value).lookingAt() ? "VSTATE.SET" : "SET";
  }

  private static String payload(String value) {
    Matcher frame = FRAME.matcher(value);
    return frame.lookingAt() ? "{" + value.substring(frame.end()) : value;
  }

  private Object send(String command, Duration ttl, String... words) {
    List<String> args = new ArrayList<>(List.of(words));
    if (ttl != null) {
      args.addAll(List.of("PX", "" + ttl.toMillis()));
    }
    return withJedis(
        jedis -> jedis.sendCommand(() -> command.getBytes(UTF_8), args.toArray(String[]::new)));
  }

  private <R> R withJedis(Function<Jedis, R> action) {
    try (Jedis jedis = pool.getResource()) {
      return action.apply(jedis);
    }
  }

  private static String text(Object bytes) {
    return new String((byte[]) bytes, UTF_8);
  }
}
