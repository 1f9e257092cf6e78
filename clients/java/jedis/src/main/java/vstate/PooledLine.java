package vstate;

import java.time.Duration;
import java.util.List;
import redis.clients.jedis.Connection;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.providers.ClusterConnectionProvider;
import redis.clients.jedis.providers.ConnectionProvider;

/** A connection from one of a client's pools, which has room for one more meanwhile. */
final class PooledLine implements Wire.Line {
  private final Room room;
  private final Connection connection;

  PooledLine(ConnectionProvider provider, String key) {
    room = new Room(provider);
    try {
      room.make();
      connection = borrow(provider, key);
    } catch (RuntimeException error) {
      room.close();
      throw error;
    }
  }

  /** A connection to the key's primary. */
  static Connection borrow(ConnectionProvider provider, String key) {
    if (provider instanceof ClusterConnectionProvider cluster) {
      return cluster.getConnectionFromSlot(Keys.slot(key));
    }
    try {
      return provider.getConnection();
    } catch (JedisException error) {
      if (!(error.getCause() instanceof IllegalStateException)) {
        throw error;
      }
      // The pool is closed. Under Sentinel another may just have taken its place.
      return provider.getConnection();
    }
  }

  @Override
  public List<?> send(String command, List<byte[]> args) {
    if (room.hasClosedPool()) {
      throw new JedisConnectionException("the client is closed, or has left this server");
    }
    return Commands.sendOn(connection, command, args);
  }

  /** To Jedis, a timeout of 0 is none. */
  @Override
  public Duration limit(Duration slice, Duration longest) {
    long own = connection.getSoTimeout() == 0 ? longest.toMillis() : connection.getSoTimeout();
    connection.setSoTimeout((int) Math.min(own + slice.toMillis(), longest.toMillis()));
    return slice;
  }

  /** The pool doesn't keep the connection, whose timeout may have changed. */
  @Override
  public void close() {
    try (room) {
      connection.setBroken();
      connection.close();
    }
  }
}
