package vstate.spring;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** A connection with the factory's settings that Spring doesn't share with anyone. */
record Connection(StatefulConnection<?, ?> link, RedisClusterCommands<byte[], byte[]> redis)
    implements AutoCloseable {

  /** Interrupted while it connects, Lettuce would throw and leave the connection open. */
  static Connection open(LettuceConnectionFactory factory) {
    try {
      return CompletableFuture.supplyAsync(() -> connect(factory), task -> new Thread(task).start())
          .join();
    } catch (CompletionException error) {
      throw error.getCause() instanceof RuntimeException cause ? cause : error;
    }
  }

  private static Connection connect(LettuceConnectionFactory factory) {
    if (factory.getRequiredNativeClient() instanceof RedisClusterClient cluster) {
      var link = cluster.connect(ByteArrayCodec.INSTANCE);
      return new Connection(link, link.sync());
    }
    var link = ((RedisClient) factory.getRequiredNativeClient()).connect(ByteArrayCodec.INSTANCE);
    return new Connection(link, link.sync());
  }

  @Override
  public void close() {
    link.close();
  }
}
