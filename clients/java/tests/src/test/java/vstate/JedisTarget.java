package vstate;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;

/** The driver's calls on the Jedis store, whose prefix is a key's start up to its colon. */
final class JedisTarget extends Target<JedisTarget.Doc, JedisTarget.Doc> {
  private static final Map<String, UnifiedJedis> CLIENTS = new ConcurrentHashMap<>();

  private final StateStore<Doc> store;

  /** It has no requestId(), which needs the default. */
  record Doc(JsonObject json, long version) implements Versioned<Doc> {
    @Override
    public Doc withVersion(long version) {
      return new Doc(json, version);
    }
  }

  JedisTarget(Driver call) {
    super(call);
    // The stores of one client share their sessions.
    UnifiedJedis redis =
        CLIENTS.computeIfAbsent(request.servers() + " " + request.shared(), name -> connect());
    store =
        new StateStore<Doc>(
                redis,
                request.key().split(":")[0],
                request.ttl(),
                doc -> doc.json().toString(),
                json -> value(Driver.GSON.fromJson(json, JsonObject.class)),
                request.retry())
            .withFeed(request.feedOr(null))
            .withSettings(request.settings());
  }

  private UnifiedJedis connect() {
    HostAndPort address = new HostAndPort("127.0.0.1", request.port());
    var settings = DefaultJedisClientConfig.builder();
    if (request.clientTimeoutMs() != null) {
      settings.socketTimeoutMillis(request.clientTimeoutMs());
    }
    var config = settings.database(request.cluster() ? 0 : Driver.DATABASE).build();
    if (request.sentinel()) {
      return RedisSentinelClient.builder()
          .masterName("m")
          .sentinels(Set.of(address))
          .clientConfig(config)
          .build();
    }
    return request.cluster()
        ? RedisClusterClient.builder().nodes(Set.of(address)).clientConfig(config).build()
        : RedisClient.builder().hostAndPort(address).clientConfig(config).build();
  }

  @Override
  Operations<Doc, Doc> store(String feed) {
    return store.withFeed(feed);
  }

  @Override
  <A extends Versioned<A>> Operations<A, ?> typed(Class<A> type) {
    return new StateStore<A>(
            store.redis(),
            store.prefix(),
            null,
            Driver.GSON::toJson,
            json -> Driver.GSON.fromJson(json, type),
            Retry.DEFAULT)
        .withFeed(store.feed());
  }

  @Override
  Object valueOf(Object entry) {
    return entry;
  }

  @Override
  long versionOf(Object entry) {
    return ((Versioned<?>) entry).version();
  }

  @Override
  Doc value(JsonObject json) {
    return new Doc(json, 0);
  }

  @Override
  JsonObject json(Doc doc) {
    return doc.json();
  }

  @Override
  Map<String, Object> shown(Doc doc) {
    return versioned(doc.version(), doc.json());
  }

  @Override
  String prefix() {
    return store.prefix() + ":";
  }

  @Override
  Object runOwn() {
    Request r = request;
    String key = own(r.key());
    Doc doc = value(r.value());
    return switch (r.op()) {
      case "put" -> shown(store.put(key, r.once(), doc));
      case "create" -> store.putIfAbsent(key, r.once(), doc).map(this::shown).orElse(null);
      case "renew" -> store.renew(key, doc.withVersion(Long.parseLong(r.witness())));
      default -> throw new IllegalArgumentException("no operation " + r.op());
    };
  }
}
