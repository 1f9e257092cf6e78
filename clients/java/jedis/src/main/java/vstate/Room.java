package vstate;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import redis.clients.jedis.Connection;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.util.Pool;

/**
 * Room for one more connection in each of a client's pools, for as long as a call blocks. So the
 * pools' bounds are left to the calls that don't.
 */
final class Room implements AutoCloseable {
  private final ConnectionProvider provider;
  private final Set<Pool<?>> widened = Collections.newSetFromMap(new IdentityHashMap<>());

  Room(ConnectionProvider provider) {
    this.provider = provider;
  }

  /** Is called before each command, since a cluster may have gained a node. */
  void make() {
    // A client that was made of one connection has no provider.
    for (Object source : provider == null ? Set.of() : provider.getConnectionMap().values()) {
      if (source instanceof Pool<?> pool && widened.add(pool)) {
        resize(pool, 1);
      } else if (source instanceof Connection lent) {
        lent.close();
      }
    }
  }

  /** A client closes a pool when it is closed itself, or when Sentinel names a new primary. */
  boolean hasClosedPool() {
    return widened.stream().anyMatch(Pool::isClosed);
  }

  @Override
  public void close() {
    widened.forEach(pool -> resize(pool, -1));
  }

  /** A negative bound is none. */
  private static void resize(Pool<?> pool, int by) {
    synchronized (pool) {
      pool.setMaxTotal(moved(pool.getMaxTotal(), by));
      pool.setMaxIdle(moved(pool.getMaxIdle(), by));
    }
  }

  private static int moved(int bound, int by) {
    return bound < 0 || bound == Integer.MAX_VALUE ? bound : bound + by;
  }
}
