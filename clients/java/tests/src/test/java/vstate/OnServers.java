package vstate;

import static org.junit.jupiter.api.Assertions.assertFalse;

import com.google.gson.Gson;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;

/** Run by `make test-clients`, which starts the servers behind proxies that can lose a reply. */
@ParameterizedClass
@ValueSource(booleans = {false, true})
abstract class OnServers {
  static final Gson GSON = new Gson();
  static final Retry PATIENT = bounds(10_000, Duration.ofMinutes(1), Duration.ofMillis(2));

  @Parameter boolean cluster;
  final String prefix = "{" + UUID.randomUUID() + "}";
  UnifiedJedis redis;
  StateStore<Job> store;

  @BeforeEach
  void connect() {
    HostAndPort address = new HostAndPort("127.0.0.1", port(cluster));
    redis = cluster ? RedisClusterClient.create(address) : RedisClient.create(address);
    store = store(PATIENT);
  }

  @AfterEach
  void disconnect() {
    redis.close();
  }

  static int port(boolean cluster) {
    return Integer.parseInt(System.getenv(cluster ? "VSTATE_CLUSTER_PORT" : "VSTATE_PORT"));
  }

  static Retry bounds(int attempts, Duration window, Duration pause) {
    return new Retry(attempts, window, pause, pause);
  }

  StateStore<Job> store(Retry retry) {
    return new StateStore<>(
        redis, prefix, Duration.ofHours(1), GSON::toJson, OnServers::decode, retry);
  }

  private static Job decode(String json) {
    assertFalse(json.contains("@v"), json);
    return GSON.fromJson(json, Job.class);
  }

  static <T> List<T> race(List<Callable<T>> tasks) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(8);
    List<T> results = new ArrayList<>();
    try {
      for (Future<T> result : pool.invokeAll(tasks)) {
        results.add(result.get());
      }
    } finally {
      pool.shutdown();
    }
    return results;
  }
}
