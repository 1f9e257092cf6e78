package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import redis.clients.jedis.ScanIteration;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.commands.ProtocolCommand;

/** Sends commands through Jedis. */
record Commands(UnifiedJedis redis) implements Wire {
  @Override
  @SuppressWarnings("deprecation") // Jedis 8 has a successor, which Jedis 5 can't route.
  public List<?> send(String command, int keyAt, List<String> args) {
    byte[] raw = command.getBytes(UTF_8);
    ProtocolCommand name = () -> raw;
    return (List<?>) redis.sendCommand(args.get(keyAt), name, args.toArray(String[]::new));
  }

  @Override
  public Stream<List<String>> scan(String pattern, int count) {
    ScanIteration scan = redis.scanIteration(count, pattern, "string");
    return Stream.generate(() -> scan.isIterationCompleted() ? null : scan.nextBatch().getResult())
        .takeWhile(Objects::nonNull);
  }
}
