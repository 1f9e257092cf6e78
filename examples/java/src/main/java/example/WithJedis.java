package example;

import com.google.gson.Gson;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;
import vstate.Retry;
import vstate.StateStore;
import vstate.Versioned;

/** Four threads count to 100 on one key. */
public final class WithJedis {
  private WithJedis() {}

  record Visits(int count, long version) implements Versioned<Visits> {
    @Override
    public Visits withVersion(long version) {
      return new Visits(count, version);
    }

    Visits next() {
      return new Visits(count + 1, version);
    }
  }

  /** Takes [PORT] [--cluster]. */
  public static void main(String[] args) throws Exception {
    int port = args.length > 0 ? Integer.parseInt(args[0]) : 6399;
    HostAndPort address = new HostAndPort("127.0.0.1", port);
    boolean cluster = List.of(args).contains("--cluster");
    Gson gson = new Gson();
    ExecutorService pool = Executors.newFixedThreadPool(4);
    try (UnifiedJedis redis =
        cluster ? RedisClusterClient.create(address) : RedisClient.create(address)) {
      StateStore<Visits> store =
          new StateStore<>(
              redis,
              "example",
              Duration.ofMinutes(10),
              gson::toJson,
              json -> gson.fromJson(json, Visits.class),
              Retry.DEFAULT);
      store.put("visits", new Visits(0, 0));
      Callable<Visits> visit = () -> store.update("visits", Visits::next);
      for (Future<Visits> done : pool.invokeAll(Collections.nCopies(100, visit))) {
        done.get();
      }
      Visits last = store.get("visits").orElseThrow();
      System.out.printf("n = %d at version %d%n", last.count(), last.version());
    } finally {
      pool.shutdown();
    }
  }
}
