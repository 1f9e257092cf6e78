package vstate;

import com.google.gson.JsonObject;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;

/** The driver's calls on the Jedis store, whose prefix is a key's start up to its colon. */
final class JedisTarget extends Target<JedisTarget.Doc, JedisTarget.Doc> {
  private static final Map<Integer, List<UnifiedJedis>> CLIENTS = new ConcurrentHashMap<>();

  private final StateStore<Doc> store;
  private final Watcher<Doc> watcher;

  /** It has no requestId(), which needs the default. */
  record Doc(JsonObject json, long version) implements Versioned<Doc> {
    @Override
    public Doc withVersion(long version) {
      return new Doc(json, version);
    }
  }

  record Account(BigInteger id, BigDecimal balance) implements Versioned<Account> {
    @Override
    public long version() {
      return 0;
    }

    @Override
    public Account withVersion(long version) {
      return this;
    }
  }

  JedisTarget(Driver call) {
    super(call);
    List<UnifiedJedis> clients =
        CLIENTS.computeIfAbsent(request.port(), port -> List.of(connect(8), connect(-1)));
    store =
        new StateStore<Doc>(
                clients.get(0),
                request.key().split(":")[0],
                request.ttl(),
                doc -> doc.json().toString(),
                json -> value(Driver.GSON.fromJson(json, JsonObject.class)),
                request.retry())
            .withFeed(request.feed())
            .withSettings(request.settings(Settings.DEFAULT));
    watcher = store.watcher(clients.get(1));
  }

  private UnifiedJedis connect(int connections) {
    HostAndPort address = new HostAndPort("127.0.0.1", request.port());
    ConnectionPoolConfig pool = new ConnectionPoolConfig();
    pool.setMaxTotal(connections);
    var config = DefaultJedisClientConfig.builder().database(Driver.DATABASE).build();
    return request.cluster()
        ? RedisClusterClient.builder().nodes(Set.of(address)).poolConfig(pool).build()
        : RedisClient.builder().hostAndPort(address).clientConfig(config).poolConfig(pool).build();
  }

  @Override
  Operations<Doc, Doc> store() {
    return store;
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
  Object shown(Doc doc) {
    return versioned(doc.version(), doc.json());
  }

  @Override
  String prefix() {
    return store.prefix() + ":";
  }

  @Override
  Object runOwn() throws InterruptedException {
    Request r = request;
    String key = own(r.key());
    Doc doc = value(r.value());
    return switch (r.op()) {
      case "put" -> shown(store.put(key, r.once(), doc));
      case "create" -> store.putIfAbsent(key, r.once(), doc).map(this::shown).orElse(null);
      case "renew" -> store.renew(key, doc.withVersion(Long.parseLong(r.witness())));
      case "wait" ->
          watcher
              .await(key, r.witness(), r.timeout(), r.conditions())
              .map(this::shown)
              .orElse(null);
      case "waitChange" ->
          watcher
              .awaitChange(key, r.witness(), r.timeout(), r.conditions())
              .map(this::change)
              .orElse(null);
      case "waitAny" ->
          watcher.awaitAny(witnesses(), r.timeout(), r.conditions()).stream()
              .map(this::change)
              .toList();
      case "exact" -> exact(key);
      default -> {
        watcher.follow(r.key(), r.after(), call::relay);
        yield null;
      }
    };
  }

  private Object exact(String key) throws InterruptedException {
    StateStore<Account> accounts =
        new StateStore<>(
            store.redis(),
            store.prefix(),
            null,
            Driver.GSON::toJson,
            json -> Driver.GSON.fromJson(json, Account.class),
            Retry.DEFAULT);
    String sum =
        exactSum(accounts, old -> new Account(old.id().add(BigInteger.ONE), old.balance()));
    return List.of(accounts.get(key).orElseThrow().id().toString(), sum);
  }
}
