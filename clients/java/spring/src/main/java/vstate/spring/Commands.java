package vstate.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.util.List;
import vstate.Outcome;
import vstate.Retry;
import vstate.Txn;

/**
 * Sends the commands of one operation through Lettuce itself. Spring's own {@code execute} flattens
 * an outcome, so that a refused write would look like a success.
 */
record Commands(RedisClusterCommands<byte[], byte[]> redis, Retry.Attempts attempts) {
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

  /** The outcome of the first step. */
  Outcome send(Txn txn) {
    return txn.outcomes(call("TXN", txn.arguments())).get(0);
  }

  Outcome send(String name, String... args) {
    return Outcome.of(call(name, List.of(args)), false);
  }

  /** Null for a nil reply. */
  List<?> call(String name, List<String> words) {
    ByteArrayCodec codec = ByteArrayCodec.INSTANCE;
    CommandArgs<byte[], byte[]> args = new CommandArgs<>(codec);
    // A cluster routes by the first argument that was added as a key.
    int keyAt = name.equals("TXN") ? 1 : 0;
    for (int i = 0; i < words.size(); i++) {
      byte[] word = words.get(i).getBytes(UTF_8);
      if (i == keyAt) {
        args.addKey(word);
      } else {
        args.add(word);
      }
    }
    Keyword command = new Keyword("VSTATE." + name);
    List<?> reply =
        attempts.send(() -> redis.dispatch(command, new NestedMultiOutput<>(codec), args));
    return reply.isEmpty() || reply.get(0) == null ? null : reply;
  }
}
