package vstate.spring;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.cluster.RedisClusterClient;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * The connection that all threads share, and those for calls that block.
 *
 * <p>They are replaced once the factory's client has lost any connection. That may be a failover,
 * and one to a static primary and replicas finds its primary only when it is opened.
 */
final class Connections implements RedisConnectionStateListener {
  private static final int MOST_IDLE = 8;

  final LettuceConnectionFactory factory;
  final AtomicLong losses = new AtomicLong();

  /** Whether the factory's settings have ever led to a server. */
  volatile boolean proven;

  private final Deque<Connection> idle = new ArrayDeque<>();
  private AbstractRedisClient client;
  private Connection shared;
  private CompletableFuture<?> refresh = CompletableFuture.completedFuture(null);
  private boolean closed;

  Connections(LettuceConnectionFactory factory) {
    this.factory = factory;
  }

  @Override
  public void onRedisDisconnected(RedisChannelHandler<?, ?> connection) {
    if (!connection.isClosed()) {
      losses.incrementAndGet();
    }
  }

  synchronized Connection take(boolean alone) {
    if (closed) {
      throw new IllegalStateException("the store is closed");
    }
    adoptClient();
    Connection taken = alone ? takeIdle() : shared;
    if (taken == null || !isSound(taken)) {
      if (taken != null && taken.users == 0) {
        taken.close();
      }
      taken = new Connection(factory, client, losses.get(), !alone);
      shared = alone ? shared : taken;
    }
    taken.users++;
    return taken;
  }

  synchronized void giveBack(Connection connection, boolean alone) {
    if (--connection.users > 0 || connection == shared) {
      return;
    }
    if (alone && isSound(connection) && idle.size() < MOST_IDLE) {
      idle.add(connection);
    } else {
      connection.close();
    }
  }

  synchronized boolean isClosed() {
    return closed;
  }

  synchronized boolean isSound(Connection connection) {
    return !closed
        && !connection.broken
        && connection.client == client
        && connection.losses == losses.get();
  }

  /** Has a cluster's client look for its primaries, unless it is doing so already. */
  synchronized CompletableFuture<?> findPrimaries() {
    adoptClient();
    if (refresh.isDone() && client instanceof RedisClusterClient cluster) {
      refresh = cluster.refreshPartitionsAsync().toCompletableFuture();
    }
    return refresh;
  }

  /** It waits, or the factory would close them once more as it stops. */
  void close() {
    List<CompletableFuture<?>> closing = new ArrayList<>();
    synchronized (this) {
      closed = true;
      if (shared != null) {
        idle.add(shared);
      }
      idle.forEach(connection -> closing.add(connection.close()));
      idle.clear();
      if (client != null) {
        client.removeListener(this);
      }
    }
    closing.forEach(done -> done.exceptionally(neverOpened -> null).join());
  }

  /** A factory that is started again has a new client. */
  private void adoptClient() {
    AbstractRedisClient current = factory.getRequiredNativeClient();
    if (current != client && !closed) {
      client = current;
      client.addListener(this);
      refresh = CompletableFuture.completedFuture(null);
    }
  }

  private Connection takeIdle() {
    while (!idle.isEmpty() && !isSound(idle.peekLast())) {
      idle.removeLast().close();
    }
    return idle.pollLast();
  }
}
