package vstate;

import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.Set;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;

/** The driver's calls on the Jedis store, whose prefix is a key's start up to its colon. */
final class JedisTarget implements Driver.Target {
  private final UnifiedJedis redis;
  private final UnifiedJedis waiters;

  private record Doc(JsonObject json, long version, String requestId) implements Versioned<Doc> {
    Doc(JsonObject json) {
      this(json, 0, null);
    }

    @Override
    public Doc withVersion(long version) {
      return new Doc(json, version, null);
    }

    Object shown() {
      return Driver.shown(version, json);
    }
  }

  JedisTarget(int port, boolean cluster) {
    HostAndPort address = new HostAndPort("127.0.0.1", port);
    ConnectionPoolConfig unbounded = new ConnectionPoolConfig();
    unbounded.setMaxTotal(-1);
    redis = cluster ? RedisClusterClient.create(address) : RedisClient.create(address);
    waiters =
        cluster
            ? RedisClusterClient.builder().nodes(Set.of(address)).poolConfig(unbounded).build()
            : RedisClient.builder().hostAndPort(address).poolConfig(unbounded).build();
  }

  @Override
  public Object run(Driver call) throws InterruptedException {
    Driver.Request r = call.request;
    String[] parts = r.key().split(":", 2);
    String key = parts[1];
    StateStore<Doc> store =
        new StateStore<Doc>(
                redis,
                parts[0],
                Duration.ofMillis(r.ttlMs()),
                doc -> doc.json().toString(),
                json -> new Doc(Driver.GSON.fromJson(json, JsonObject.class)),
                r.retry())
            .withFeed(r.feed());
    Doc doc = new Doc(r.value());
    return switch (r.op()) {
      case "get" -> store.get(key).map(Doc::shown).orElse(null);
      case "pick" ->
          store.pick(key, r.pick().get(0), r.laterPicks()).map(Driver::shown).orElse(null);
      case "put" -> store.put(key, doc).shown();
      case "create" -> store.putIfAbsent(key, r.once(), doc).map(Doc::shown).orElse(null);
      case "update" -> store.update(key, r.once(), old -> new Doc(call.change(old.json()))).shown();
      case "edit" -> Driver.shown(store.edit(key, r.once(), r.clauses()));
      case "renew" -> store.renew(key, doc.withVersion(Long.parseLong(r.witness())));
      case "wait" ->
          store
              .watcher(waiters)
              .await(key, r.witness(), Duration.ofMillis(r.timeoutMs()), r.conditions())
              .map(Doc::shown)
              .orElse(null);
      case "follow" -> {
        store.watcher(waiters).follow(r.key(), r.after(), call::relay);
        yield null;
      }
      default -> {
        store.remove(key);
        yield null;
      }
    };
  }
}
