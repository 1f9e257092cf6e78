package vstate.spring;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionProvider;
import org.springframework.util.ReflectionUtils;

/** A connection with the factory's settings that Spring doesn't share with anyone. */
final class Connection {
  final AbstractRedisClient client;
  final CompletableFuture<StatefulConnection<byte[], byte[]>> link;

  /** How many of the client's connections had been lost when this one was opened. */
  final long losses;

  volatile boolean broken;
  int users;

  /** It connects on another thread. Interrupted, Lettuce would leave the connection open. */
  Connection(
      LettuceConnectionFactory factory, AbstractRedisClient client, long losses, boolean shared) {
    this.client = client;
    this.losses = losses;
    link =
        CompletableFuture.supplyAsync(
            () -> connect(factory, client, shared), task -> new Thread(task).start());
  }

  /** Routes each command by its key. */
  static RedisClusterAsyncCommands<byte[], byte[]> routing(
      StatefulConnection<byte[], byte[]> link) {
    return link instanceof StatefulRedisClusterConnection<byte[], byte[]> cluster
        ? cluster.async()
        : ((StatefulRedisConnection<byte[], byte[]>) link).async();
  }

  /** Sends every command to this key's primary. */
  static StatefulRedisConnection<byte[], byte[]> primary(
      StatefulConnection<byte[], byte[]> link, byte[] key) {
    if (link instanceof StatefulRedisClusterConnection<byte[], byte[]> cluster) {
      var primary = cluster.getPartitions().getMasterBySlot(SlotHash.getSlot(key));
      if (primary == null) {
        throw new RedisException("no node serves the key's slot");
      }
      return node(link, primary);
    }
    return (StatefulRedisConnection<byte[], byte[]>) link;
  }

  static StatefulRedisConnection<byte[], byte[]> node(
      StatefulConnection<byte[], byte[]> cluster, RedisClusterNode node) {
    return Lease.join(
        ((StatefulRedisClusterConnection<byte[], byte[]>) cluster)
            .getConnectionAsync(node.getUri().getHost(), node.getUri().getPort()));
  }

  /** A factory that stops has closed it already. */
  CompletableFuture<?> close() {
    return link.thenCompose(
        open ->
            open instanceof RedisChannelHandler<?, ?> handler && handler.isClosed()
                ? CompletableFuture.completedFuture(null)
                : open.closeAsync());
  }

  @SuppressWarnings("unchecked") // The provider has the codec.
  private static StatefulConnection<byte[], byte[]> connect(
      LettuceConnectionFactory factory, AbstractRedisClient client, boolean shared) {
    if (!shared && factory.isRedisSentinelAware()) {
      // The factory's could change its primary between a write and its WAIT, with no sign of that.
      return ((RedisClient) client).connect(ByteArrayCodec.INSTANCE);
    }
    return provider(factory, client).getConnection(StatefulConnection.class);
  }

  /**
   * What the factory connects by, but without its pool, which waits would use up. Only it knows the
   * addresses of a static primary and replicas, and it shows this only to subclasses.
   */
  private static LettuceConnectionProvider provider(
      LettuceConnectionFactory factory, AbstractRedisClient client) {
    Method create =
        ReflectionUtils.findMethod(
            LettuceConnectionFactory.class,
            "doCreateConnectionProvider",
            AbstractRedisClient.class,
            RedisCodec.class);
    ReflectionUtils.makeAccessible(create);
    return (LettuceConnectionProvider)
        ReflectionUtils.invokeMethod(create, factory, client, ByteArrayCodec.INSTANCE);
  }
}
