package vstate.spring;

import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.ByteArrayCodec;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** A connection with the factory's settings that Spring doesn't share with anyone. */
record Connection(Commands commands, Runnable closer) {
  /** Interrupted while it connects, Lettuce would throw and leave the connection open. */
  static Connection open(LettuceConnectionFactory factory) {
    try {
      return CompletableFuture.supplyAsync(() -> connect(factory), task -> new Thread(task).start())
          .join();
    } catch (CompletionException error) {
      throw error.getCause() instanceof RuntimeException cause ? cause : error;
    }
  }

  /** Goes past the factory where it can, since waits would use up the pool that it may have. */
  private static Connection connect(LettuceConnectionFactory factory) {
    if (factory.getRequiredNativeClient() instanceof RedisClusterClient cluster) {
      var link = cluster.connect(ByteArrayCodec.INSTANCE);
      return new Connection(new Commands(link.async(), factory.getTimeout()), link::close);
    }
    RedisClient client = (RedisClient) factory.getRequiredNativeClient();
    try {
      var link = client.connect(ByteArrayCodec.INSTANCE);
      return new Connection(new Commands(link.async(), factory.getTimeout()), link::close);
    } catch (IllegalStateException noAddress) {
      // Under RedisStaticMasterReplicaConfiguration, only the factory knows the addresses.
      return dedicated(factory);
    }
  }

  /** While a pipeline is open, Spring gives out a connection that it keeps for this caller. */
  private static Connection dedicated(LettuceConnectionFactory factory) {
    LettuceConnection own = (LettuceConnection) factory.getConnection();
    own.openPipeline();
    Commands commands = new Commands(own.getNativeConnection(), factory.getTimeout());
    own.closePipeline();
    return new Connection(commands, own::close);
  }

  void close() {
    closer.run();
  }
}
