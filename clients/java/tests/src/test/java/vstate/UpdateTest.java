package vstate;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofNanos;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.exceptions.JedisConnectionException;

class UpdateTest extends OnServers {
  final List<Integer> seen = new ArrayList<>();

  @BeforeEach
  void create() {
    store.put("a", new Job(0, null));
  }

  /** A change that a rival gets ahead of, the first few times that it runs. */
  UnaryOperator<Job> beaten(int times, Runnable rival) {
    return job -> {
      seen.add(job.count());
      if (seen.size() <= times) {
        rival.run();
      }
      return job.next();
    };
  }

  UnaryOperator<Job> beaten(int times) {
    return beaten(times, () -> store.put("a", store.get("a").orElseThrow().next()));
  }

  @Test
  void contendingUpdatesAllLand() throws Exception {
    List<Job> landed = race(Collections.nCopies(200, () -> store.update("a", Job::next)));
    assertEquals(200, landed.stream().map(Job::count).distinct().count());
    assertEquals(200, store.get("a").orElseThrow().count());
  }

  @Test
  void replaysFromTheRivalsState() throws Exception {
    assertEquals(store.update("a", beaten(3)), store.get("a").orElseThrow());
    assertEquals(List.of(0, 1, 2, 3), seen);
  }

  @Test
  void adoptsWithoutLosingAnOldClientsWrite() throws Exception {
    redis.set(prefix + ":a", "{\"count\":1}");
    assertEquals(
        8, store.update("a", beaten(1, () -> redis.set(prefix + ":a", "{\"count\":7}"))).count());
  }

  @ParameterizedTest
  @ValueSource(strings = {"MISSING", "MALFORMED"})
  void stopsAtOnceWhereRetriesCannotHelp(String status) {
    Runnable spoil =
        status.equals("MISSING")
            ? () -> store.remove("a")
            : () -> redis.set(prefix + ":a", "{\"@v\":1");
    for (int call = 0; call < 2; call++) {
      Exception error =
          assertThrows(
              StateStore.RefusedException.class, () -> store.update("a", beaten(9, spoil)));
      assertEquals("can't use 'a': it is " + status, error.getMessage());
    }
    assertEquals(List.of(0), seen);
  }

  @ParameterizedTest
  @CsvSource({"1, 4, attempt cap", "0, 2, time window"})
  void givingUpNamesTheBound(int windowHours, int attempts, String bound) {
    StateStore<Job> bounded = store(bounds(4, ofHours(windowHours), ZERO));
    String message =
        assertThrows(Retry.GaveUpException.class, () -> bounded.update("a", beaten(99)))
            .getMessage();
    String pattern = "gave up on 'a' after %d attempts in \\d+ ms: the %s ran out";
    assertTrue(message.matches(pattern.formatted(attempts, bound)), message);
    assertEquals(attempts, seen.size());
  }

  @Test
  void oneReplayIsAllowedPastTheWindow() throws Exception {
    assertEquals(2, store(bounds(9, ZERO, ZERO)).update("a", beaten(1)).count());
  }

  @ParameterizedTest
  @CsvSource({"0, 1000", "1, 2000", "2, 4000", "3, 5000", "5000, 5000"})
  void pausesDoubleUpToTheCeilingWithJitter(int earlier, long full) {
    Retry retry = new Retry(9, ZERO, ofNanos(1000), ofNanos(5000));
    LongSummaryStatistics pauses =
        LongStream.generate(() -> retry.pauseNanos(earlier)).limit(50).summaryStatistics();
    assertTrue(
        full / 2 <= pauses.getMin()
            && pauses.getMin() < pauses.getMax()
            && pauses.getMax() <= full);
  }

  @Test
  void interruptingEndsPausesOfHours() {
    StateStore<Job> slow = store(bounds(9, ofHours(99), ofHours(9)));
    FutureTask<Job> update = new FutureTask<>(() -> slow.update("a", beaten(99)));
    Thread thread = new Thread(update);
    thread.start();
    while (thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING) {
      Thread.yield();
    }
    thread.interrupt();
    assertInstanceOf(
        InterruptedException.class, assertThrows(ExecutionException.class, update::get).getCause());
    assertEquals(2, seen.size());
  }

  @Test
  void anOperationWhoseReplyIsLostAppliesOnce() throws Exception {
    String marker = "lose-reply:" + UUID.randomUUID();
    UnaryOperator<Job> change = job -> new Job(job.count() + 1, marker);
    if (cluster) {
      assertEquals(1, store.update("a", "op", change).count());
    } else {
      assertThrows(JedisConnectionException.class, () -> store.update("a", "op", change));
    }
    Job again = store.update("a", "op", change);
    assertEquals(1, again.count());
    assertEquals(again, store.findByRequestId(marker).orElseThrow());
  }
}
