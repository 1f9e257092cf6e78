package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.lettuce.core.ReadFrom;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.JacksonJsonRedisSerializer;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.spring.Store;

/** The driver's calls on the Spring store. */
final class SpringTarget extends Target<JsonObject, Store.Entry<JsonObject>> {
  private static final Map<Integer, Store<JsonObject>> STORES = new ConcurrentHashMap<>();

  record Account(BigInteger id, BigDecimal balance) {}

  private record AsJson() implements RedisSerializer<JsonObject> {
    @Override
    public byte[] serialize(JsonObject value) {
      return value.toString().getBytes(UTF_8);
    }

    @Override
    public JsonObject deserialize(byte[] payload) {
      return Driver.GSON.fromJson(new String(payload, UTF_8), JsonObject.class);
    }
  }

  SpringTarget(Driver call) {
    super(call);
  }

  private LettuceConnectionFactory connect() {
    // The default is a minute, which no test would outlast.
    var client = LettuceClientConfiguration.builder().commandTimeout(Duration.ofSeconds(5));
    RedisConfiguration servers = new RedisStandaloneConfiguration("127.0.0.1", request.port());
    if (request.cluster()) {
      servers = new RedisClusterConfiguration(List.of("127.0.0.1:" + request.port()));
    } else if (request.replicaPort() != null) {
      var both = new RedisStaticMasterReplicaConfiguration("127.0.0.1", request.replicaPort());
      servers = both.node("127.0.0.1", request.port());
      client.readFrom(ReadFrom.REPLICA);
    }
    if (servers instanceof RedisConfiguration.WithDatabaseIndex indexed) {
      indexed.setDatabase(Driver.DATABASE);
    }
    LettuceConnectionFactory factory = new LettuceConnectionFactory(servers, client.build());
    factory.afterPropertiesSet();
    return factory;
  }

  @Override
  Store<JsonObject> store() {
    Store<JsonObject> base =
        STORES.computeIfAbsent(request.port(), port -> new Store<>(connect(), new AsJson()));
    return base.withRetry(request.retry())
        .withFeed(request.feed())
        .withSettings(request.settings(base.settings()));
  }

  @Override
  JsonObject value(JsonObject json) {
    return json;
  }

  @Override
  JsonObject json(JsonObject value) {
    return value;
  }

  @Override
  Object shown(Store.Entry<JsonObject> entry) {
    return versioned(entry.version(), entry.value());
  }

  @Override
  String prefix() {
    return "";
  }

  @Override
  Object runOwn() throws InterruptedException {
    Request r = request;
    Store<JsonObject> store = store();
    String key = r.key();
    return switch (r.op()) {
      case "put" -> shown(store.put(key, r.once(), value(r.value()), r.ttl()));
      case "create" ->
          store.create(key, r.once(), value(r.value()), r.ttl()).map(this::shown).orElse(null);
      case "renew" -> store.renew(key, Long.parseLong(r.witness()), r.ttl());
      case "wait" ->
          store.await(key, r.witness(), r.timeout(), r.conditions()).map(this::shown).orElse(null);
      case "waitChange" ->
          store
              .awaitChange(key, r.witness(), r.timeout(), r.conditions())
              .map(this::change)
              .orElse(null);
      case "waitAny" ->
          store.awaitAny(witnesses(), r.timeout(), r.conditions()).stream()
              .map(this::change)
              .toList();
      case "exact" -> exact(key);
      default -> {
        store.follow(key, r.after(), call::relay);
        yield null;
      }
    };
  }

  private Object exact(String key) throws InterruptedException {
    LettuceConnectionFactory factory = connect();
    try (var accounts = new Store<>(factory, new JacksonJsonRedisSerializer<>(Account.class))) {
      String sum =
          exactSum(accounts, old -> new Account(old.id().add(BigInteger.ONE), old.balance()));
      return List.of(accounts.get(key).orElseThrow().value().id().toString(), sum);
    } finally {
      factory.destroy();
    }
  }
}
