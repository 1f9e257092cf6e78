package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.stream.Stream;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.commands.ProtocolCommand;

/** Sends the commands of one operation through Jedis. */
record Commands(UnifiedJedis redis, Retry.Attempts attempts) {
  List<Outcome> send(Txn txn) {
    return txn.outcomes(call(txn.firstKey(), "TXN", txn.arguments()));
  }

  /** Null if there is no key. */
  Outcome get(String key, List<String> picks) {
    List<?> reply = call(key, "GET", Stream.concat(Stream.of(key), picks.stream()).toList());
    return reply == null ? null : Outcome.ofGet(reply);
  }

  Outcome check(String key, String witness) {
    return Outcome.of(call(key, "CHECK", List.of(key, witness, "GET")), false);
  }

  boolean exists(String key) {
    return !Outcome.of(call(key, "CHECK", List.of(key, "ABSENT")), false).ok();
  }

  /** Jedis knows no module's keys, so a cluster needs to be given one to route by. */
  @SuppressWarnings("deprecation") // Jedis 8 has a successor, which Jedis 5 can't route.
  List<?> call(String sampleKey, String name, List<String> args) {
    ProtocolCommand command = () -> ("VSTATE." + name).getBytes(UTF_8);
    String[] words = args.toArray(String[]::new);
    return (List<?>) attempts.send(() -> redis.sendCommand(sampleKey, command, words));
  }
}
