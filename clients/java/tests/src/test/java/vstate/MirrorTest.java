package vstate;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.RedisSerializer;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.exceptions.JedisBroadcastException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.util.Pool;
import vstate.spring.Store;

/** What the shared cases can't see of a mirror: its views, its thread and its client's pools. */
@Timeout(60)
class MirrorTest extends OnServers {
  @Test
  void itsViewsAreSnapshotsUnderTheStoresKeys() throws Throwable {
    withRule(
        () -> {
          Job job = store.put("a", new Job(1, null));
          Semaphore calls = new Semaphore(0);
          try (Mirror<Job> mirror = store.mirror("", (events, same) -> calls.release())) {
            assertEquals(Map.of("a", job), mirror);
            final Set<String> before = mirror.keySet();
            store.put("b", job);
            calls.acquire(2);
            assertEquals(Set.of("a", "b"), mirror.keySet());
            assertEquals(Set.of("a"), before);
            assertThrows(UnsupportedOperationException.class, () -> mirror.put("c", job));
            assertThrows(UnsupportedOperationException.class, () -> mirror.remove("a"));
            assertThrows(UnsupportedOperationException.class, mirror::clear);
          }
        });
  }

  @Test
  void nothingOutlivesIt() throws Throwable {
    withRule(
        () -> {
          final List<Integer> bounds = pools().stream().map(Pool::getMaxTotal).toList();
          Mirror<Job> mirror = store.mirror("");
          assertTrue(hasThread());
          mirror.close();
          assertThrows(IllegalStateException.class, mirror::size);
          mirror.await();
          assertFalse(hasThread());
          assertEquals(bounds, pools().stream().map(Pool::getMaxTotal).toList());
          assertEquals(0, pools().stream().mapToInt(Pool::getNumActive).sum());
        });
  }

  @Test
  void itsListenerMayCloseItButNotAwaitIt() throws Throwable {
    withRule(
        () -> {
          Mirror<Job> mirror =
              store.mirror(
                  "",
                  (events, same) -> {
                    assertThrows(IllegalStateException.class, same::await);
                    same.close();
                  });
          mirror.await();
          assertFalse(mirror.caughtUp());
        });
  }

  @Test
  void itEndsWithItsClient() throws Throwable {
    withRule(
        () -> {
          Mirror<Job> mirror = store.mirror("");
          disconnect();
          connect();
          RuntimeException failure = assertThrows(JedisException.class, mirror::await);
          assertSame(failure, assertThrows(JedisException.class, () -> mirror.get("a")));
        });
  }

  @Test
  void failuresThatNobodyAwaitsAreLogged() throws Throwable {
    withRule(
        () -> {
          Logger logger = Logger.getLogger("vstate");
          var logged = new LinkedBlockingQueue<LogRecord>();
          logger.setFilter(line -> !logged.add(line));
          Mirror<Job> mirror = store.mirror("");
          redis.configSet("vstate.feeds", "");
          LogRecord line = logged.take();
          logger.setFilter(null);
          assertSame(line.getThrown(), assertThrows(IllegalStateException.class, mirror::await));
        });
  }

  @Test
  void itEndsWithItsSpringStoreOrFactory() throws Throwable {
    withRule(
        () -> {
          var factory =
              cluster
                  ? new LettuceConnectionFactory(
                      new RedisClusterConfiguration().clusterNode("127.0.0.1", port(true)))
                  : new LettuceConnectionFactory("127.0.0.1", port(false));
          factory.afterPropertiesSet();
          var closed = new Store<>(factory, RedisSerializer.string());
          var first = closed.mirror(prefix + ":");
          final var second = new Store<>(factory, RedisSerializer.string()).mirror(prefix + ":");
          closed.close();
          assertThrows(IllegalStateException.class, first::await);
          factory.destroy();
          assertThrows(IllegalStateException.class, second::await);
        });
  }

  /** A server that is too old to record must refuse a mirror. */
  private void withRule(Executable test) throws Throwable {
    try {
      redis.configSet("vstate.feeds", "%1$s: %1$s/feed 1mb changes".formatted(prefix));
    } catch (JedisException refused) {
      assertTrue(causes(refused).contains("7.2.4"), refused::toString);
      assertThrows(IllegalStateException.class, () -> store.mirror(""));
      return;
    }
    try {
      test.execute();
    } finally {
      redis.configSet("vstate.feeds", "");
    }
  }

  /** A cluster client has each node's reply inside its own error. */
  private static String causes(JedisException error) {
    return error instanceof JedisBroadcastException all ? "" + all.getReplies() : "" + error;
  }

  private Collection<? extends Pool<?>> pools() {
    return redis instanceof RedisClusterClient nodes
        ? nodes.getClusterNodes().values()
        : List.of(((RedisClient) redis).getPool());
  }

  private boolean hasThread() {
    return Thread.getAllStackTraces().keySet().stream().anyMatch(t -> t.getName().contains(prefix));
  }
}
