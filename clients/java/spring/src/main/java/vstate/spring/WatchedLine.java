package vstate.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.LettuceFutures;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.masterreplica.StatefulRedisMasterReplicaConnection;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import java.time.Duration;
import java.util.List;
import vstate.Wire;

/**
 * A connection that fails as soon as it is lost. Lettuce would reconnect to the same address,
 * primary or not, and queue the commands until then.
 */
final class WatchedLine implements Wire.Line, RedisConnectionStateListener {
  private static final long GLANCE_MILLIS = 50;

  private final Connections connections;
  private final Connection held;
  private final StatefulRedisConnection<byte[], byte[]> server;
  private long timeoutMillis;
  private volatile boolean lost;

  WatchedLine(Connections connections, byte[] key) {
    this.connections = connections;
    long timeout = connections.factory.getTimeout();
    timeoutMillis = timeout <= 0 ? Long.MAX_VALUE : timeout;
    held = connections.take(true);
    // So that it is closed afterwards, and not kept for another call.
    held.broken = true;
    try {
      server = Connection.primary(Lease.join(held.link), key);
    } catch (RuntimeException error) {
      connections.giveBack(held, true);
      throw error;
    }
    held.client.addListener(this);
  }

  /** One to a primary and replicas hides its own connections, so any loss may be one of those. */
  @Override
  public void onRedisDisconnected(RedisChannelHandler<?, ?> connection) {
    if (connection == server || hidesConnections() && !connection.isClosed()) {
      lost = true;
    }
  }

  @Override
  public List<?> send(String command, List<byte[]> words) {
    check();
    CommandArgs<byte[], byte[]> args = new CommandArgs<>(ByteArrayCodec.INSTANCE);
    words.forEach(args::add);
    var output = new NestedMultiOutput<>(ByteArrayCodec.INSTANCE);
    try {
      return await(server.async().dispatch(new Commands.Keyword(command), output, args));
    } catch (InterruptedException interrupt) {
      throw Lease.interrupted(interrupt);
    } catch (RedisException error) {
      throw error;
    } catch (RuntimeException error) {
      // A client that shuts down cancels or rejects its commands.
      throw new RedisConnectionException("the connection has failed", error);
    }
  }

  @Override
  public Duration limit(Duration slice, Duration longest) {
    long own = Math.min(timeoutMillis, longest.toMillis());
    timeoutMillis = Math.min(own + slice.toMillis(), longest.toMillis());
    server.setTimeout(Duration.ofMillis(timeoutMillis));
    // Hidden connections keep the client's timeout.
    return hidesConnections() ? Duration.ofMillis(Math.min(slice.toMillis(), own / 2 + 1)) : slice;
  }

  @Override
  public void close() {
    held.client.removeListener(this);
    connections.giveBack(held, true);
  }

  private List<?> await(RedisFuture<List<Object>> reply) throws InterruptedException {
    try {
      for (long waited = 0; !reply.await(GLANCE_MILLIS, MILLISECONDS); waited += GLANCE_MILLIS) {
        check();
        if (waited >= timeoutMillis) {
          throw new RedisCommandTimeoutException("no reply within " + timeoutMillis + " ms");
        }
      }
      // The reply may be to a resend.
      check();
      return LettuceFutures.awaitOrCancel(reply, 1, MILLISECONDS);
    } finally {
      reply.cancel(true);
    }
  }

  private boolean hidesConnections() {
    return server instanceof StatefulRedisMasterReplicaConnection;
  }

  private void check() {
    if (lost || !server.isOpen() || connections.isClosed()) {
      throw new RedisConnectionException("the connection was lost");
    }
  }
}
