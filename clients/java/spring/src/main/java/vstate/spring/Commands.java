package vstate.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.KeyScanArgs;
import io.lettuce.core.KeyScanCursor;
import io.lettuce.core.LettuceFutures;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.cluster.api.async.RedisAdvancedClusterAsyncCommands;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import vstate.Wire;

/**
 * Sends commands through Lettuce itself. Spring's own {@code execute} flattens an outcome, so that
 * a refused write would look like a success.
 */
record Commands(RedisClusterAsyncCommands<byte[], byte[]> redis, long timeoutMillis)
    implements Wire {
  /** Lettuce takes a command that is named this way for a write, and sends it to the primary. */
  private record Keyword(String word) implements ProtocolKeyword {
    @Override
    public byte[] getBytes() {
      return word.getBytes(UTF_8);
    }

    @Override
    public String toString() {
      return word;
    }
  }

  @Override
  public List<?> send(String command, int keyAt, List<String> words) {
    ByteArrayCodec codec = ByteArrayCodec.INSTANCE;
    CommandArgs<byte[], byte[]> args = new CommandArgs<>(codec);
    // A cluster routes by the first argument that was added as a key.
    for (int i = 0; i < words.size(); i++) {
      byte[] word = words.get(i).getBytes(UTF_8);
      if (i == keyAt) {
        args.addKey(word);
      } else {
        args.add(word);
      }
    }
    return await(redis.dispatch(new Keyword(command), new NestedMultiOutput<>(codec), args));
  }

  @Override
  public Stream<List<String>> scan(String pattern, int count) {
    if (redis instanceof RedisAdvancedClusterAsyncCommands) {
      KeyScanArgs args = KeyScanArgs.Builder.type("string").match(pattern).limit(count);
      return Stream.iterate(
              await(redis.scan(args)),
              Objects::nonNull,
              page -> page.isFinished() ? null : await(redis.scan(page, args)))
          .map(KeyScanCursor::getKeys)
          .map(Commands::texts);
    }
    // Lettuce's own scan could send each page to another replica.
    return Stream.<List<?>>iterate(
            scanFrom("0", pattern, count),
            Objects::nonNull,
            page ->
                text(page.get(0)).equals("0") ? null : scanFrom(text(page.get(0)), pattern, count))
        .map(page -> texts((List<?>) page.get(1)));
  }

  private List<?> scanFrom(String cursor, String pattern, int count) {
    return send(
        "SCAN", -1, List.of(cursor, "MATCH", pattern, "COUNT", "" + count, "TYPE", "string"));
  }

  private <R> R await(RedisFuture<R> reply) {
    return LettuceFutures.awaitOrCancel(reply, timeoutMillis, TimeUnit.MILLISECONDS);
  }

  private static List<String> texts(List<?> keys) {
    return keys.stream().map(Commands::text).toList();
  }

  private static String text(Object bytes) {
    return new String((byte[]) bytes, UTF_8);
  }
}
