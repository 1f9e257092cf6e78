package vstate.seqera;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.seqera.data.store.state.CountParams;
import io.seqera.data.store.state.CountResult;
import io.seqera.data.store.state.impl.StateProvider;
import io.seqera.data.store.state.impl.VersionProvider;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.Pool;

/**
 * A provider for the stores of Seqera's lib-data-store-state-redis, whose swaps go to vstate. A
 * Micronaut application must make it a bean that replaces the library's, as docs/migrating.md
 * shows.
 *
 * <p>Only a versioned store swaps, so only there is a leading "@v" sure to be a frame, which vstate
 * stamps anew. Every other write stores the bytes that it is given.
 */
public class VstateProvider
    implements StateProvider<String, String>, VersionProvider<String, String> {
  private static final Pattern FRAME = Pattern.compile("\\{\"@v\":(?:0|[1-9]\\d{0,18})(?:,|(?=}))");

  /** The library describes how to number a value in Lua, so this one operation needs a script. */
  private static final String CREATE_AND_COUNT =
      """
      local entry, hash = unpack(KEYS)
      local value, field, ttl = unpack(ARGV)
      local created = 1 - redis.call('EXISTS', entry)
      if created == 1 then
        local counter_value = redis.call('HINCRBY', hash, field, 1)
        local numbered = %s
        redis.call('SET', entry, numbered, 'PX', ttl)
      end
      return {created, redis.call('GET', entry), redis.call('HGET', hash, field)}
      """;

  private final Pool<Jedis> pool;

  /** Takes the JedisPool that the library's own provider uses. */
  public VstateProvider(Pool<Jedis> pool) {
    this.pool = pool;
  }

  /** The string as it is stored, since the library's stores take the frame off themselves. */
  @Override
  public String get(String key) {
    return withJedis(jedis -> jedis.get(key));
  }

  /** Writes with no TTL. */
  @Override
  public void put(String key, String value) {
    put(key, value, null);
  }

  /** Writes whatever the key holds. */
  @Override
  public void put(String key, String value, Duration ttl) {
    send("SET", ttl, key, value);
  }

  /** Creates with no TTL. */
  @Override
  public boolean putIfAbsent(String key, String value) {
    return putIfAbsent(key, value, null);
  }

  /** False if the key exists. */
  @Override
  public boolean putIfAbsent(String key, String value, Duration ttl) {
    return send("SET", ttl, key, value, "NX") != null;
  }

  /** False unless the key is at this version, which is 0 for an entry without a frame. */
  @Override
  public boolean replaceIf(String key, long expected, String value, Duration ttl) {
    List<?> outcome = (List<?>) send("VSTATE.CAS", ttl, key, "" + expected, payload(value));
    // Under `vstate.legacy digest` only its digest, which is negative, matches such an entry. The
    // library can only read it as 0, and would be refused for ever.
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
  @Override
  public CountResult<String> putJsonIfAbsentAndIncreaseCount(
      String key, String value, Duration ttl, CountParams counter, String luaScript) {
    String script = CREATE_AND_COUNT.formatted(luaScript);
    List<String> keys = List.of(key, counter.getKey());
    List<String> args = List.of(value, counter.getField(), "" + ttl.toMillis());
    List<?> reply = (List<?>) withJedis(jedis -> jedis.eval(script, keys, args));
    Integer count = reply.get(2) == null ? null : Integer.valueOf((String) reply.get(2));
    return new CountResult<>(reply.get(0).equals(1L), (String) reply.get(1), count);
  }

  /** The same, for a counter that is named by its hash and its field, joined by a slash. */
  public CountResult<String> putJsonIfAbsentAndIncreaseCount(
      String key, String value, Duration ttl, String counterKey, String luaScript) {
    return putJsonIfAbsentAndIncreaseCount(key, value, ttl, CountParams.of(counterKey), luaScript);
  }

  /** Deletes the key. */
  @Override
  public void remove(String key) {
    withJedis(jedis -> jedis.del(key));
  }

  /** Empties every database of the server, as the library's own provider does. */
  @Override
  public void clear() {
    withJedis(Jedis::flushAll);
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
