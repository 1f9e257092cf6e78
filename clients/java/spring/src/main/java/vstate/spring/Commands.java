package vstate.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;
import vstate.Sender;
import vstate.Sessions;
import vstate.Wire;

/**
 * Sends commands through Lettuce itself. Spring's own {@code execute} flattens an outcome, so that
 * a refused write would look like a success.
 */
record Commands(Connections connections, Sessions sessions) implements Wire {
  private static final ByteArrayCodec CODEC = ByteArrayCodec.INSTANCE;
  private static final long NO_REPLY_YET = -1;

  private interface Route {
    RedisClusterAsyncCommands<byte[], byte[]> on(StatefulConnection<byte[], byte[]> link);
  }

  /** Lettuce takes a command that is named this way for a write, and sends it to the primary. */
  record Keyword(String word) implements ProtocolKeyword {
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
  public List<?> send(String command, int keyAt, List<String> args) {
    return shared(Connection::routing).send(command, keyAt, args);
  }

  /** Lettuce's own scan may go to a replica, or to a former primary that is down. */
  @Override
  public List<Sender> primaries() {
    if (!(connections.factory.getRequiredNativeClient() instanceof RedisClusterClient cluster)) {
      return List.of(this);
    }
    // A primary that has become a replica would answer a SCAN without a redirect.
    Lease.join(connections.findPrimaries());
    return cluster.getPartitions().stream()
        .filter(node -> !node.getSlots().isEmpty())
        .map(node -> shared(link -> Connection.node(link, node).async()))
        .toList();
  }

  @Override
  public <R> R apart(Blocking<R> call) throws InterruptedException {
    try (Lease lease = new Lease(connections, true)) {
      return call.run(sender(lease, Connection::routing));
    }
  }

  @Override
  public <R> R onOneConnection(String key, Function<Sender, R> call) {
    try (Lease lease = new Lease(connections, true)) {
      return lease.run(
          link ->
              call.apply(unbroken(lease, Connection.primary(link, key.getBytes(UTF_8)).async())));
    }
  }

  /** The search for primaries isn't awaited: it waits for every node, also one that hangs. */
  @Override
  public Line lineTo(String key, boolean mayHaveMoved) {
    try {
      if (mayHaveMoved) {
        connections.findPrimaries();
      }
      return new WatchedLine(connections, key.getBytes(UTF_8));
    } catch (IllegalStateException error) {
      // A factory that is only stopped may start again. Spring tells the two apart only in words.
      if (connections.isClosed() || String.valueOf(error.getMessage()).contains("destroyed")) {
        throw error;
      }
      throw new RedisConnectionException(error.getMessage(), error);
    }
  }

  /** A connection that the server has refused, as for a wrong password, isn't lost. */
  @Override
  public boolean isLoss(RuntimeException error) {
    return error instanceof RedisException
        && Stream.<Throwable>iterate(error, Objects::nonNull, Throwable::getCause)
            .noneMatch(RedisCommandExecutionException.class::isInstance);
  }

  private Sender shared(Route route) {
    return (command, keyAt, args) -> {
      try (Lease lease = new Lease(connections, false)) {
        return sender(lease, route).send(command, keyAt, args);
      }
    };
  }

  private static Sender sender(Lease lease, Route route) {
    return (command, keyAt, args) ->
        lease.run(
            link -> {
              var output = new NestedMultiOutput<>(CODEC);
              return lease.await(dispatch(route.on(link), command, keyAt, args, output));
            });
  }

  /**
   * Lettuce reconnects and resends without a word. So this counts the lost connections as of the
   * first reply, on the thread that reads it and would report this connection's loss.
   */
  private Sender unbroken(Lease lease, RedisClusterAsyncCommands<byte[], byte[]> redis) {
    AtomicLong losses = new AtomicLong(NO_REPLY_YET);
    return (command, keyAt, args) -> {
      var output =
          new NestedMultiOutput<>(CODEC) {
            @Override
            public void complete(int depth) {
              super.complete(depth);
              if (depth == 0) {
                losses.compareAndSet(NO_REPLY_YET, connections.losses.get());
              }
            }
          };
      boolean first = losses.get() == NO_REPLY_YET;
      if (!first) {
        lease.restartClock();
      }
      List<?> reply = lease.await(dispatch(redis, command, keyAt, args, output));
      if (!first && losses.get() != connections.losses.get()) {
        throw new RedisConnectionException("a connection was lost after the write");
      }
      return reply;
    };
  }

  private static RedisFuture<List<Object>> dispatch(
      RedisClusterAsyncCommands<byte[], byte[]> redis,
      String command,
      int keyAt,
      List<String> words,
      NestedMultiOutput<byte[], byte[]> output) {
    CommandArgs<byte[], byte[]> args = new CommandArgs<>(CODEC);
    // A cluster routes by the first argument that was added as a key.
    for (int i = 0; i < words.size(); i++) {
      byte[] word = words.get(i).getBytes(UTF_8);
      if (i == keyAt) {
        args.addKey(word);
      } else {
        args.add(word);
      }
    }
    return redis.dispatch(new Keyword(command), output, args);
  }
}
