package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Field;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.commands.ProtocolCommand;
import redis.clients.jedis.exceptions.JedisClusterOperationException;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.exceptions.JedisRedirectionException;
import redis.clients.jedis.providers.ClusterConnectionProvider;
import redis.clients.jedis.providers.ConnectionProvider;

/** Sends commands through Jedis. */
record Commands(UnifiedJedis redis) implements Wire {
  // As many as a cluster client makes by default.
  private static final int TRIES = 5;
  private static final Map<UnifiedJedis, Sessions> SESSIONS =
      Collections.synchronizedMap(new WeakHashMap<>());

  @Override
  @SuppressWarnings("deprecation") // Jedis 8 has a successor, which Jedis 5 can't route.
  public List<?> send(String command, int keyAt, List<String> args) {
    return (List<?>) redis.sendCommand(args.get(keyAt), name(command), args.toArray(String[]::new));
  }

  /** Jedis's own scan of a cluster visits the replicas too. */
  @Override
  public List<Sender> primaries() {
    if (!(provider() instanceof ClusterConnectionProvider cluster)) {
      return List.of(senderTo(provider()::getConnection));
    }
    cluster.renewSlotCache();
    return IntStream.range(0, Keys.SLOTS)
        .mapToObj(cluster::getNode)
        .filter(Objects::nonNull)
        .distinct()
        .map(primary -> senderTo(() -> cluster.getConnection(primary)))
        .toList();
  }

  @Override
  public <R> R apart(Blocking<R> call) throws InterruptedException {
    try (Room room = new Room(provider())) {
      return call.run(
          (command, keyAt, args) -> {
            room.make();
            return send(command, keyAt, args);
          });
    }
  }

  /** As with any other command, a cluster client resends, and a pool doesn't. */
  @Override
  public <R> R onOneConnection(String key, Function<Sender, R> call) {
    ConnectionProvider provider = provider();
    ClusterConnectionProvider cluster =
        provider instanceof ClusterConnectionProvider is ? is : null;
    try (Room room = new Room(provider)) {
      for (int tries = 1; ; tries++) {
        room.make();
        try (Connection own = PooledLine.borrow(provider, key)) {
          return call.apply((command, keyAt, args) -> sendOn(own, command, args));
        } catch (JedisRedirectionException | JedisConnectionException error) {
          if (cluster != null) {
            cluster.renewSlotCache();
          }
          if (cluster == null || tries == TRIES || error instanceof JedisRedirectionException) {
            throw error;
          }
        }
      }
    }
  }

  @Override
  public Line lineTo(String key, boolean mayHaveMoved) {
    ConnectionProvider provider = provider();
    Arguments.require(provider != null, "a mirror needs a client with a pool of connections");
    if (mayHaveMoved && provider instanceof ClusterConnectionProvider cluster) {
      // A cluster client forgets its nodes when it is closed, and a search would open it again.
      if (cluster.getNodes().isEmpty()) {
        throw new JedisException("the client is closed");
      }
      cluster.renewSlotCache();
    }
    return new PooledLine(provider, key);
  }

  /** The last is how a pool tells that it had no connection to lend in time. */
  @Override
  public boolean isLoss(RuntimeException error) {
    return error instanceof JedisConnectionException
        || error instanceof JedisClusterOperationException
        || error.getCause() instanceof NoSuchElementException;
  }

  @Override
  public Sessions sessions() {
    return SESSIONS.computeIfAbsent(
        redis, client -> new Sessions(provider() instanceof ClusterConnectionProvider));
  }

  /** Jedis shows it only to subclasses, and has no other way to a connection for every client. */
  private ConnectionProvider provider() {
    try {
      Field provider = UnifiedJedis.class.getDeclaredField("provider");
      provider.setAccessible(true);
      return (ConnectionProvider) provider.get(redis);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException("the store doesn't know this version of Jedis", error);
    }
  }

  private static Sender senderTo(Supplier<Connection> node) {
    return (command, keyAt, args) -> {
      try (Connection connection = node.get()) {
        return sendOn(connection, command, args);
      }
    };
  }

  static List<?> sendOn(Connection connection, String command, List<?> args) {
    Object reply = connection.executeCommand(new CommandArguments(name(command)).addObjects(args));
    return reply instanceof List<?> list ? list : Collections.singletonList(reply);
  }

  private static ProtocolCommand name(String command) {
    byte[] raw = command.getBytes(UTF_8);
    return () -> raw;
  }
}
