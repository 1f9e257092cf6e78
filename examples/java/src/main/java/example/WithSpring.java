package example;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.JacksonJsonRedisSerializer;
import vstate.Clauses;
import vstate.spring.Store;

/** Several threads count to 100 on one key. */
public final class WithSpring {
  private static final String KEY = "example:visits";

  private WithSpring() {}

  record Visits(int count) {}

  /** Takes [PORT] [--cluster]. */
  public static void main(String[] args) {
    int port = args.length > 0 ? Integer.parseInt(args[0]) : 6399;
    // Spring Boot makes this bean from spring.data.redis.*.
    LettuceConnectionFactory factory =
        List.of(args).contains("--cluster")
            ? new LettuceConnectionFactory(
                new RedisClusterConfiguration(List.of("127.0.0.1:" + port)))
            : new LettuceConnectionFactory("127.0.0.1", port);
    factory.afterPropertiesSet();
    try (var store = new Store<>(factory, new JacksonJsonRedisSerializer<>(Visits.class))) {
      store.put(KEY, new Visits(0), Duration.ofMinutes(10));
      Clauses visit = new Clauses().incr(Clauses.pointer("count"), 1);
      IntStream.range(0, 100).parallel().forEach(i -> store.edit(KEY, visit));
      Store.Entry<Visits> last = store.get(KEY).orElseThrow();
      System.out.printf("n = %d at version %d%n", last.value().count(), last.version());
    } finally {
      factory.destroy();
    }
  }
}
