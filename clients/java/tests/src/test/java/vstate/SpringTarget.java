package vstate;

import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.List;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.spring.Store;

/** The driver's calls on the Spring store. */
final class SpringTarget implements Driver.Target {
  private final Store<String> base;

  SpringTarget(int port, boolean cluster) {
    RedisConfiguration servers =
        cluster
            ? new RedisClusterConfiguration(List.of("127.0.0.1:" + port))
            : new RedisStandaloneConfiguration("127.0.0.1", port);
    // The default is a minute, which no test would outlast.
    var timeout = LettuceClientConfiguration.builder().commandTimeout(Duration.ofSeconds(5));
    LettuceConnectionFactory factory = new LettuceConnectionFactory(servers, timeout.build());
    factory.afterPropertiesSet();
    base = new Store<>(factory, RedisSerializer.string());
  }

  private static JsonObject parse(String json) {
    return Driver.GSON.fromJson(json, JsonObject.class);
  }

  private static Object shown(Store.Entry<String> entry) {
    return entry == null ? null : Driver.shown(entry.version(), parse(entry.value()));
  }

  @Override
  public Object run(Driver call) throws InterruptedException {
    Driver.Request r = call.request;
    Store<String> store = base.withRetry(r.retry()).withFeed(r.feed());
    String key = r.key();
    Duration ttl = Duration.ofMillis(r.ttlMs());
    switch (r.op()) {
      case "remove" -> store.remove(key);
      case "follow" -> store.follow(key, r.after(), call::relay);
      default -> {
        return switch (r.op()) {
          case "get" -> shown(store.get(key).orElse(null));
          case "pick" ->
              store.pick(key, r.pick().get(0), r.laterPicks()).map(Driver::shown).orElse(null);
          case "put" -> shown(store.put(key, r.value().toString(), ttl));
          case "create" ->
              shown(store.create(key, r.once(), r.value().toString(), ttl).orElse(null));
          case "update" ->
              shown(store.update(key, r.once(), old -> call.change(parse(old)).toString()));
          case "edit" -> Driver.shown(store.edit(key, r.once(), r.clauses()));
          case "renew" -> store.renew(key, Long.parseLong(r.witness()), ttl);
          default ->
              shown(
                  store
                      .await(key, r.witness(), Duration.ofMillis(r.timeoutMs()), r.conditions())
                      .orElse(null));
        };
      }
    }
    return null;
  }
}
