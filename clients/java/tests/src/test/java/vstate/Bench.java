package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Scanner;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.JacksonJsonRedisSerializer;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.commands.ProtocolCommand;
import tools.jackson.databind.json.JsonMapper;
import vstate.spring.Store;

/** The contestants for benches/src/clients.rs, which describes the protocol. */
final class Bench {
  private static final String KEY = "bench:a";
  private static final JsonMapper JSON = new JsonMapper();
  private static final Settings BARE = Settings.DEFAULT.withResendTtl(Duration.ZERO);

  private Bench() {}

  record Task(int id, String name, String status, int cpus, double load, List<String> tags) {}

  record Batch(List<Task> tasks, String pad, Long n) implements Target.Plain<Batch> {
    Batch next() {
      return new Batch(tasks, pad, n == null ? 1 : n + 1);
    }
  }

  private interface Raw {
    List<?> send(Name command, String... args);
  }

  private record Name(String text) implements ProtocolCommand, ProtocolKeyword {
    @Override
    public byte[] getRaw() {
      return text.getBytes(UTF_8);
    }

    @Override
    public byte[] getBytes() {
      return getRaw();
    }
  }

  private static Object picked(Object outcome) {
    return new String((byte[]) ((List<?>) ((List<?>) outcome).get(2)).get(0), UTF_8);
  }

  private static String receipt() {
    return "bench:a:vstate-once:{bench:a}:" + UUID.randomUUID();
  }

  private static Object rawTxn(Raw raw, String session, long number) {
    String deadline = "" + (System.currentTimeMillis() + 60_000);
    String[] args = {
      "2",
      KEY,
      session,
      "EDIT",
      "PRESENT",
      "INCR",
      "/n",
      "1",
      "PICK",
      "/n",
      "ONCE",
      "90000",
      "CALL",
      "" + number,
      deadline
    };
    return picked(raw.send(new Name("VSTATE.TXN"), args).get(1));
  }

  private static Object rawUpdate(Raw raw) {
    List<?> found = raw.send(new Name("VSTATE.GET"), KEY);
    String version = new String((byte[]) found.get(0), UTF_8);
    String json =
        JSON.writeValueAsString(JSON.readValue((byte[]) found.get(1), Batch.class).next());
    String[] args = {"2", KEY, receipt(), "CAS", version, json, "KEEPTTL", "GET", "ONCE", "90000"};
    return raw.send(new Name("VSTATE.TXN"), args);
  }

  private static Object update(Operations<Batch, ?> store, String name) {
    try {
      return store.update(name, Batch::next);
    } catch (InterruptedException interrupt) {
      throw new IllegalStateException(interrupt);
    }
  }

  /** {@code name} is the key as the stores know it. */
  private static void serve(
      Raw raw, String name, Operations<Batch, ?> store, Operations<?, ?> bare) {
    Name get = new Name("VSTATE.GET");
    Name edit = new Name("VSTATE.EDIT");
    String session = receipt();
    AtomicLong number = new AtomicLong();
    Map<String, Supplier<Object>> contestants =
        Map.of(
            "raw-get",
            () -> JSON.readValue((byte[]) raw.send(get, KEY).get(1), Batch.class),
            "get",
            () -> store.get(name).orElseThrow(),
            "raw-txn",
            () -> rawTxn(raw, session, number.incrementAndGet()),
            "raw-update",
            () -> rawUpdate(raw),
            "update",
            () -> update(store, name),
            "edit",
            () -> store.edit(name, null, new Clauses().incr("/n", 1).pick("/n")),
            "raw-edit",
            () -> picked(raw.send(edit, KEY, "PRESENT", "INCR", "/n", "1", "PICK", "/n")),
            "bare-edit",
            () -> bare.edit(name, null, new Clauses().incr("/n", 1).pick("/n")));
    for (Scanner in = new Scanner(System.in, UTF_8); in.hasNext(); ) {
      Supplier<Object> contestant = contestants.get(in.next());
      long sample = Duration.ofMillis(in.nextLong()).toNanos();
      long start = System.nanoTime();
      int calls = 0;
      for (; System.nanoTime() - start < sample; calls++) {
        Objects.requireNonNull(contestant.get());
      }
      System.out.println((System.nanoTime() - start) / 1e3 / calls);
    }
  }

  @SuppressWarnings("deprecation") // It is the form that the store sends by.
  private static void onJedis(int port) {
    try (RedisClient redis = RedisClient.create("127.0.0.1", port)) {
      var store =
          new StateStore<Batch>(
              redis,
              "bench",
              null,
              JSON::writeValueAsString,
              json -> JSON.readValue(json, Batch.class),
              Retry.DEFAULT);
      serve(
          (name, args) -> (List<?>) redis.sendCommand(KEY, name, args),
          "a",
          store,
          store.withSettings(BARE));
    }
  }

  private static void onSpring(int port) {
    var factory = new LettuceConnectionFactory("127.0.0.1", port);
    factory.afterPropertiesSet();
    ByteArrayCodec codec = ByteArrayCodec.INSTANCE;
    var redis =
        ((io.lettuce.core.RedisClient) factory.getRequiredNativeClient()).connect(codec).sync();
    Raw raw =
        (name, words) -> {
          CommandArgs<byte[], byte[]> args = new CommandArgs<>(codec);
          List.of(words).forEach(word -> args.add(word.getBytes(UTF_8)));
          return redis.dispatch(name, new NestedMultiOutput<>(codec), args);
        };
    try (var store = new Store<>(factory, new JacksonJsonRedisSerializer<>(JSON, Batch.class))) {
      serve(raw, KEY, store, store.withSettings(BARE));
    } finally {
      factory.destroy();
    }
  }

  public static void main(String[] args) {
    if (args[1].equals("Jedis")) {
      onJedis(Integer.parseInt(args[0]));
    } else {
      onSpring(Integer.parseInt(args[0]));
    }
  }
}
