package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.resource.ClientResources;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettucePoolingClientConfiguration;
import org.springframework.data.redis.serializer.JacksonJsonRedisSerializer;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.spring.Store;

/** The driver's calls on the Spring store. */
final class SpringTarget extends Target<JsonObject, Store.Entry<JsonObject>> {
  // Each factory would otherwise start threads of its own.
  private static final ClientResources RESOURCES = ClientResources.create();
  private static final Map<String, LettuceConnectionFactory> FACTORIES = new ConcurrentHashMap<>();
  private static final Map<String, Store<?>> STORES = new ConcurrentHashMap<>();

  private final LettuceConnectionFactory factory;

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
    factory = FACTORIES.computeIfAbsent(request.servers(), servers -> connect());
  }

  /** A request's member "spring" may have a "timeoutMs", a "sentinel" name and a "pool". */
  private LettuceConnectionFactory connect() {
    JsonObject own = Objects.requireNonNullElse(request.spring(), new JsonObject());
    var client =
        own.has("pool")
            ? LettucePoolingClientConfiguration.builder()
            : LettuceClientConfiguration.builder();
    // The default is a minute, which no test would outlast. A mirror mustn't wait for it.
    int patience = request.op().equals("mirror") ? 60_000 : 5000;
    long usual = Objects.requireNonNullElse(request.clientTimeoutMs(), patience);
    long timeout = own.has("timeoutMs") ? own.get("timeoutMs").getAsLong() : usual;
    client.commandTimeout(Duration.ofMillis(timeout)).clientResources(RESOURCES);
    String address = "127.0.0.1:" + request.port();
    RedisConfiguration servers = new RedisStandaloneConfiguration("127.0.0.1", request.port());
    if (request.cluster()) {
      servers = new RedisClusterConfiguration(List.of(address));
      client.readFrom(ReadFrom.REPLICA_PREFERRED);
    } else if (own.has("sentinel")) {
      servers = new RedisSentinelConfiguration(own.get("sentinel").getAsString(), Set.of(address));
      client.readFrom(ReadFrom.REPLICA_PREFERRED);
    } else if (request.sentinel()) {
      servers = new RedisSentinelConfiguration("m", Set.of(address));
    } else if (request.replicaPort() != null) {
      var both = new RedisStaticMasterReplicaConfiguration("127.0.0.1", request.replicaPort());
      servers = both.node("127.0.0.1", request.port());
      client.readFrom(ReadFrom.REPLICA);
    }
    if (servers instanceof RedisConfiguration.WithDatabaseIndex indexed) {
      indexed.setDatabase(Driver.DATABASE);
    }
    LettuceConnectionFactory made = new LettuceConnectionFactory(servers, client.build());
    made.afterPropertiesSet();
    return made;
  }

  @SuppressWarnings("unchecked") // A name has one type.
  private <A> Store<A> kept(String name, RedisSerializer<A> json, String feed) {
    Store<?> base =
        STORES.computeIfAbsent(
            request.servers() + " " + request.shared() + " " + name,
            id -> new Store<>(factory, json));
    return ((Store<A>) base)
        .withRetry(request.retry())
        .withFeed(feed)
        .withSettings(request.settings());
  }

  @Override
  Store<JsonObject> store(String feed) {
    return kept("", new AsJson(), feed);
  }

  @Override
  <A extends Versioned<A>> Operations<A, ?> typed(Class<A> type) {
    return kept(type.getName(), new JacksonJsonRedisSerializer<>(type), request.feedOr(null));
  }

  @Override
  Object valueOf(Object entry) {
    return ((Store.Entry<?>) entry).value();
  }

  @Override
  long versionOf(Object entry) {
    return ((Store.Entry<?>) entry).version();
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
  Map<String, Object> shown(Store.Entry<JsonObject> entry) {
    return versioned(entry.version(), entry.value());
  }

  @Override
  String prefix() {
    return "";
  }

  @Override
  Object runOwn() {
    Request r = request;
    Store<JsonObject> store = store(r.feedOr(null));
    String key = r.key();
    return switch (r.op()) {
      case "put" -> shown(store.put(key, r.once(), value(r.value()), r.ttl()));
      case "create" ->
          store.create(key, r.once(), value(r.value()), r.ttl()).map(this::shown).orElse(null);
      case "renew" -> store.renew(key, Long.parseLong(r.witness()), r.ttl());
      case "restartFactory" -> {
        factory.stop();
        factory.start();
        yield null;
      }
      default -> throw new IllegalArgumentException("no operation " + r.op());
    };
  }
}
