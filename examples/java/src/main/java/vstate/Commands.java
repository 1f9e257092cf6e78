package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import redis.clients.jedis.UnifiedJedis;

/** Sends vstate's commands through Jedis. */
record Commands(UnifiedJedis redis) {
  /** The version is null if there is no key. For a COUNT step it is the count. */
  record Outcome(String status, Long version, String payload) {
    static Outcome of(Object reply) {
      List<?> parts = (List<?>) reply;
      String version = text(parts.get(1));
      String payload = parts.size() > 2 ? text(parts.get(2)) : null;
      return new Outcome(
          text(parts.get(0)), version == null ? null : Long.valueOf(version), payload);
    }

    boolean ok() {
      return status.equals("OK");
    }
  }

  /** A transaction, built one key and step at a time. */
  final class Txn {
    private final List<String> keys = new ArrayList<>();
    private final List<String> steps = new ArrayList<>();

    Txn step(String key, String... words) {
      keys.add(key);
      return with(words);
    }

    /** Adds options to the last step. */
    Txn with(String... words) {
      steps.addAll(List.of(words));
      return this;
    }

    /** One outcome per step. All were carried out if all are OK, and otherwise none was. */
    List<Outcome> send() {
      List<String> args = new ArrayList<>(List.of(Integer.toString(keys.size())));
      args.addAll(keys);
      args.addAll(steps);
      List<?> reply = (List<?>) call(keys.get(0), "TXN", args.toArray(String[]::new));
      return reply.stream().skip(1).map(Outcome::of).toList();
    }
  }

  Txn txn() {
    return new Txn();
  }

  /** Null if there is no key. */
  Outcome get(String key) {
    List<?> reply = (List<?>) call(key, "GET", key);
    return reply == null
        ? null
        : new Outcome("OK", Long.valueOf(text(reply.get(0))), text(reply.get(1)));
  }

  Outcome check(String key, long version) {
    return Outcome.of(call(key, "CHECK", key, Long.toString(version), "GET"));
  }

  void delete(String key) {
    call(key, "DEL", key, "ANY");
  }

  /** Jedis knows no module's keys, so a cluster needs to be given one to route by. */
  @SuppressWarnings("deprecation") // Jedis 8 has a successor, which Jedis 5 can't route.
  private Object call(String sampleKey, String name, String... args) {
    return redis.sendCommand(sampleKey, () -> ("VSTATE." + name).getBytes(UTF_8), args);
  }

  private static String text(Object bytes) {
    return bytes == null ? null : new String((byte[]) bytes, UTF_8);
  }
}
