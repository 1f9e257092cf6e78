package vstate;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;
import vstate.StateStore.Counted;
import vstate.StateStore.Counter;

class OperationsTest extends OnServers {
  @Test
  void writesTheLibrarysKeysWithOneDeadline() {
    Job job = store.put("a", new Job(1, "é😀"));
    String frame = "{\"@v\":" + job.version() + ",\"count\":1,";
    assertTrue(redis.get(prefix + ":a").startsWith(frame));
    assertEquals("a", redis.get(prefix + "/request-id:é😀"));
    assertTrue(redis.pttl(prefix + ":a") > 0);
    assertEquals(redis.pexpireTime(prefix + ":a"), redis.pexpireTime(prefix + "/request-id:é😀"));
    assertEquals(Optional.of(job), store.findByRequestId("é😀"));

    store.remove("a");
    assertEquals(Optional.empty(), store.get("a"));
    assertEquals(Optional.empty(), store.findByRequestId("é😀"));
    assertEquals(Optional.empty(), store.findByRequestId("unknown"));
  }

  @Test
  void takesAnotherTtlOrNone() {
    store.withTtl(Duration.ofDays(2)).put("long", new Job(1, null));
    store.withTtl(null).put("kept", new Job(1, null));
    assertTrue(redis.ttl(prefix + ":long") > 86_400);
    assertEquals(-1, redis.ttl(prefix + ":kept"));
  }

  @Test
  void refusedWritesLeaveNoIndex() {
    Job first = store.putIfAbsent("a", new Job(1, null)).orElseThrow();
    assertEquals(Optional.empty(), store.putIfAbsent("a", new Job(2, "r")));
    final Job second = store.replaceIf("a", first.next()).orElseThrow();
    assertEquals(Optional.empty(), store.replaceIf("a", new Job(2, "r", first.version())));
    assertEquals(Optional.empty(), store.replaceIf("missing", new Job(2, "r")));
    assertFalse(redis.exists(prefix + "/request-id:r"));
    assertEquals(store.replaceIf("a", second.next()), store.get("a"));
  }

  @Test
  void adoptsLegacyEntriesAndKeepsBrokenFramesFromTheDecoder() {
    redis.set(prefix + ":a", "{\"count\":4}");
    Job read = store.get("a").orElseThrow();
    assertTrue(read.count() == 4 && read.version() < 0);
    redis.set(prefix + ":a", "{\"count\":9}");
    assertEquals(Optional.empty(), store.replaceIf("a", read.next()));
    assertTrue(store.replaceIf("a", new Job(5, null)).orElseThrow().version() > 0);
    redis.set(prefix + ":a", "{\"@v\":99999999999999999999,\"count\":4}");
    assertThrows(StateStore.RefusedException.class, () -> store.get("a"));
    assertEquals(Optional.empty(), store.replaceIf("a", new Job(5, null)));
  }

  @Test
  void racingCreatorsGetOneWinnerAndNoGaps() throws Exception {
    for (int round = 1; round <= 5; round++) {
      List<Counted<Job>> results =
          race(Collections.nCopies(8, () -> store.putIfAbsentAndCount("a", new Job(0, "r"))));
      Job stored = store.findByRequestId("r").orElseThrow();
      assertEquals(round, stored.count());
      assertEquals(1, Collections.frequency(results, new Counted<>(true, stored, round)));
      assertEquals(7, Collections.frequency(results, new Counted<>(false, stored, round)));
      assertEquals(Integer.toString(round), redis.hget(prefix + "/counter", "a"));
      store.remove("a");
    }
  }

  @Test
  void countsIntoRequestIdsOrNowhere() {
    Counter intoId = new Counter(prefix + "/builds", "x", List.of("/requestId"));
    Job numbered = store.putIfAbsentAndCount("a", new Job(0, "bd-x_0"), intoId).value();
    assertEquals(Optional.of(numbered), store.findByRequestId("bd-x_1"));

    Counter nowhere = new Counter(prefix + "/builds", "x", List.of());
    Counted<Job> counted = store.putIfAbsentAndCount("b", new Job(0, null), nowhere);
    assertEquals(new Counted<>(true, store.get("b").orElseThrow(), 2), counted);
    assertEquals(0, store.putIfAbsentAndCount("b", new Job(0, null)).count());
  }

  @Test
  void anExistingEntryIsReturnedThoughTheValueHasNoCount() {
    StateStore<Job> countless =
        new StateStore<>(redis, prefix, null, job -> "{}", store.decoder(), PATIENT);
    Job first = store.putIfAbsentAndCount("a", new Job(0, null)).value();
    assertEquals(
        new Counted<>(false, first, 1), countless.putIfAbsentAndCount("a", new Job(0, null)));
    assertThrows(
        JedisDataException.class, () -> countless.putIfAbsentAndCount("b", new Job(0, null)));
    assertEquals(Optional.empty(), store.get("b"));
  }

  @Test
  void racingCreatorsOfManyKeysAreEachIndexedByTheirOwnCount() throws Exception {
    Counter intoId = new Counter(prefix + "/builds", "x", List.of("/requestId"));
    List<Callable<Job>> creators = new ArrayList<>();
    for (int i = 0; i < 24; i++) {
      String key = "k" + i;
      creators.add(() -> store.putIfAbsentAndCount(key, new Job(0, "bd_0"), intoId).value());
    }
    List<Job> created = race(creators);
    assertEquals("24", redis.hget(prefix + "/builds", "x"));
    for (int i = 0; i < 24; i++) {
      String index = prefix + "/request-id:" + created.get(i).requestId();
      assertEquals("k" + i, redis.get(index));
      assertEquals(redis.pexpireTime(prefix + ":k" + i), redis.pexpireTime(index));
    }
    assertFalse(redis.exists(prefix + "/request-id:bd_0"));
  }

  @Test
  void theIndexOfCountedValueIsThereThoughTheReplyIsLost() {
    Counter intoId = new Counter(prefix + "/builds", "x", List.of("/requestId"));
    String id = "lose-reply:" + UUID.randomUUID() + "_";
    if (cluster) {
      assertTrue(store.putIfAbsentAndCount("a", new Job(0, id + 0), intoId).created());
    } else {
      assertThrows(
          JedisConnectionException.class,
          () -> store.putIfAbsentAndCount("a", new Job(0, id + 0), intoId));
    }
    assertEquals(id + 1, store.findByRequestId(id + 1).orElseThrow().requestId());
    assertEquals("1", redis.hget(prefix + "/builds", "x"));
  }

  @Test
  void theResendOfCountedValueIsReplayedThoughTheEntryIsGone() {
    Counter intoId = new Counter(prefix + "/builds", "x", List.of("/requestId"));
    StateStore<Job> brief = store.withTtl(Duration.ofMillis(1));
    Job job = new Job(0, "bd_0");
    // Each write is sent again, once its entry has expired.
    Wire wire = store.engine().wire();
    Wire twice =
        (Wire)
            Proxy.newProxyInstance(
                Wire.class.getClassLoader(),
                new Class<?>[] {Wire.class},
                (proxy, method, args) -> {
                  if (method.getName().equals("send")) {
                    method.invoke(wire, args);
                    while (redis.exists(prefix + ":a")) {
                      Thread.onSpinWait();
                    }
                  }
                  return method.invoke(wire, args);
                });
    Engine<Job, Job> engine =
        new Engine<>(twice, new Layout<>(brief), PATIENT, null, Settings.DEFAULT);
    assertEquals(1, new Counting<>(brief, engine, "a", job, intoId).run().count());
    assertEquals("1", redis.hget(prefix + "/builds", "x"));
  }

  @Test
  void plainClientWritesToSeveralSlotsOfOneNode() {
    try (UnifiedJedis node = RedisClient.create("127.0.0.1", port(true))) {
      var plain =
          new StateStore<>(
              node, "k" + UUID.randomUUID(), null, store.encoder(), store.decoder(), PATIENT);
      for (String tag : List.of("{b}", "{f}", "{b}", "{f}")) {
        plain.editIf(tag, "ANY", new Clauses().incr("/count", 1));
      }
      assertEquals(2, plain.get("{f}").orElseThrow().count());
    }
  }

  @Test
  void waitsOnAnotherClientAndLeavesItsPoolAsItWas() throws Exception {
    try (RedisClient other = RedisClient.create("127.0.0.1", port(false))) {
      Job job = store.put("a", new Job(1, null));
      Watcher<Job> watcher = store.watcher(other);
      Optional<Job> found = watcher.await("a", "ABSENT", Duration.ZERO, new Clauses());
      // Only the single server is the other client's too.
      assertEquals(Optional.of(job).filter(seen -> !cluster), found);
      assertEquals(
          List.of(8, 8), List.of(other.getPool().getMaxTotal(), other.getPool().getMaxIdle()));
    }
  }

  @Test
  void transactionsAndUpdatesOfManyKeysIndexTheirValues() throws Exception {
    Transaction<Job, Job> txn = store.transaction();
    Step<Job> first = txn.create("a", new Job(1, "r"), null);
    store.commit(txn, null);
    assertEquals(Optional.of(first.result()), store.findByRequestId("r"));
    Map<String, Job> both =
        store.updateMany(
            List.of("a", "b"), null, new Clauses(), old -> Map.of("b", new Job(2, "s")));
    assertEquals(Optional.of(both.get("b")), store.findByRequestId("s"));
    assertEquals(redis.pexpireTime(prefix + ":b"), redis.pexpireTime(prefix + "/request-id:s"));

    txn = store.transaction();
    txn.put("c", new Job(3, null), Duration.ofSeconds(1));
    txn.put("d", new Job(4, "t"), null);
    Transaction<Job, Job> unequal = txn;
    assertThrows(IllegalStateException.class, () -> store.commit(unequal, null));
    assertEquals(Map.of(), store.getMany(List.of("c", "d")));
  }

  @Test
  void editsAndRenewalsKeepTheIndexAsLongAsTheEntry() {
    store.put("a", new Job(1, "r"));
    StateStore<Job> longer = store.withTtl(Duration.ofDays(2));
    longer.edit("a", null, new Clauses().incr("/count", 1));
    assertEquals(redis.pexpireTime(prefix + ":a"), redis.pexpireTime(prefix + "/request-id:r"));
    Job job = store.get("a").orElseThrow();
    assertTrue(longer.renew("a", job));
    assertTrue(redis.ttl(prefix + "/request-id:r") > 86_400);
    assertEquals(redis.pexpireTime(prefix + ":a"), redis.pexpireTime(prefix + "/request-id:r"));
    assertTrue(store.withTtl(null).renew("a", job));
    assertEquals(-1, redis.ttl(prefix + "/request-id:r"));
  }
}
