package vstate;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.seqera.data.store.state.CountParams;
import io.seqera.data.store.state.CountResult;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.Pool;
import vstate.seqera.VstateProvider;

/** The library takes a JedisPool, so there is no cluster here. */
class ProviderTest {
  static final Duration HOUR = Duration.ofHours(1);
  static final String NUMBER = "string.gsub(value, '#', counter_value)";

  final String key = UUID.randomUUID().toString();
  final CountParams counter = new CountParams(key + "/counter", "a");
  final Pool<Jedis> pool = pool();
  final Jedis redis = new Jedis("127.0.0.1", OnServers.port(false));
  final VstateProvider provider = new VstateProvider(pool);

  @SuppressWarnings("deprecation") // It is what the library's users have.
  static Pool<Jedis> pool() {
    return new redis.clients.jedis.JedisPool("127.0.0.1", OnServers.port(false));
  }

  @AfterEach
  void disconnect() {
    pool.close();
    redis.close();
  }

  /** Checks that the server has stamped the entry, and gives the version. */
  long stamped(String members) {
    String stored = provider.get(key);
    assertEquals(members, stored.replaceFirst("^\\{\"@v\":\\d{18,19}", ""));
    return Long.parseLong(stored.split("[:,}]")[1]);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "é😀", "{\"a\":1}", "{\"@v\":007,\"a\":1}", "{\"@v\":7,\"a\":1}"})
  void putsTheBytesThatItIsGiven(String value) {
    assertNull(provider.get(key));
    assertTrue(provider.putIfAbsent(key, value, HOUR));
    assertFalse(provider.putIfAbsent(key, "other"));
    assertEquals(value, provider.get(key));
    assertTrue(redis.ttl(key) > 0);
    provider.put(key, value + " ");
    assertEquals(value + " ", provider.get(key));
    assertEquals(-1, redis.ttl(key));
    provider.remove(key);
    assertFalse(redis.exists(key));
  }

  @Test
  void swapsOnTheVersionInTheFrameAndRestamps() {
    assertFalse(provider.replaceIf(key, 0, "{\"@v\":1}", HOUR));
    assertTrue(provider.putIfAbsent(key, "{\"@v\":1}"));
    assertFalse(provider.putIfAbsent(key, "{\"@v\":2,\"a\":0}"));
    provider.put(key, "{\"@v\":3,\"a\":1}");
    assertFalse(provider.replaceIf(key, 1, "{\"@v\":4,\"a\":2}", HOUR));
    assertFalse(provider.replaceIf(key, 0, "{\"@v\":4,\"a\":2}", HOUR));
    assertTrue(provider.replaceIf(key, 3, "{\"@v\":5,\"a\":3}", HOUR));
    assertTrue(provider.replaceIf(key, stamped(",\"a\":3}"), "{\"@v\":6}", HOUR));
    stamped("}");
    assertTrue(redis.ttl(key) > 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"digest", "zero"})
  void adoptsAnEntryWithoutFrameAtVersionZero(String legacy) {
    redis.configSet("vstate.legacy", legacy);
    try {
      redis.set(key, "{\"a\":1}");
      assertFalse(provider.replaceIf(key, 7, "{\"@v\":8,\"a\":2}", HOUR));
      assertTrue(provider.replaceIf(key, 0, "{\"@v\":8,\"a\":3}", HOUR));
      stamped(",\"a\":3}");
    } finally {
      redis.configSet("vstate.legacy", "zero");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "{\"@v\":007,\"a\":1}"})
  void neverSwapsMalformedEntries(String stored) {
    redis.set(key, stored);
    assertFalse(provider.replaceIf(key, 0, "{\"@v\":8}", HOUR));
    assertFalse(provider.replaceIf(key, 7, "{\"@v\":8}", HOUR));
    assertEquals(stored, provider.get(key));
  }

  @Test
  void racingCreatorsAreNumberedByTheirOwnLua() throws Exception {
    String value = "{\"@v\":1,\"id\":\"x_#\"}";
    for (int round = 1; round <= 3; round++) {
      provider.remove(key);
      List<CountResult<String>> results =
          OnServers.race(
              Collections.nCopies(
                  8,
                  () ->
                      provider.putJsonIfAbsentAndIncreaseCount(key, value, HOUR, counter, NUMBER)));
      assertEquals(value.replace("#", "" + round), redis.get(key));
      assertEquals(
          1, Collections.frequency(results, new CountResult<>(true, redis.get(key), round)));
      assertEquals(
          7, Collections.frequency(results, new CountResult<>(false, redis.get(key), round)));
      assertTrue(redis.ttl(key) > 0);
    }
  }

  @Test
  void countsValuesWithoutFramesToo() {
    redis.set(key, "{}");
    assertEquals(
        new CountResult<>(false, "{}", null),
        provider.putJsonIfAbsentAndIncreaseCount(key, "{\"n\":#}", HOUR, counter, NUMBER));
    provider.clear();
    assertEquals(0, redis.dbSize());
    assertEquals(
        new CountResult<>(true, "{\"n\":1}", 1),
        provider.putJsonIfAbsentAndIncreaseCount(
            key, "{\"n\":#}", HOUR, key + "/counter/a", NUMBER));
    assertEquals("1", redis.hget(counter.getKey(), counter.getField()));
  }
}
