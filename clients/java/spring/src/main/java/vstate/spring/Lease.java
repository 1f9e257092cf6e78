package vstate.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.ClientOptions.DisconnectedBehavior;
import io.lettuce.core.LettuceFutures;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandInterruptedException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.api.StatefulConnection;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Function;

/**
 * One call's hold on a connection. Lettuce resends to the address that it has lost, which after a
 * failover is no primary. So this resends on a new connection, until the command's timeout.
 */
final class Lease implements AutoCloseable {
  // How long Lettuce is given to mend a lost connection by itself, and the pause between new ones.
  private static final long PATIENCE_MILLIS = 2000;
  private static final long PAUSE_MILLIS = 250;

  private final Connections connections;
  private final boolean alone;
  private Connection held;
  private long start;

  Lease(Connections connections, boolean alone) {
    this.connections = connections;
    this.alone = alone;
  }

  <R> R run(Function<StatefulConnection<byte[], byte[]>, R> command) {
    restartClock();
    for (boolean first = true; ; first = false) {
      if (held == null || !connections.isSound(held)) {
        close();
        held = connections.take(alone);
      }
      try {
        StatefulConnection<byte[], byte[]> link = join(held.link);
        connections.proven = true;
        if (first) {
          // Connecting has a timeout of its own, and mustn't cut a blocking command short.
          restartClock();
        }
        return command.apply(link);
      } catch (RedisException error) {
        String message = String.valueOf(error.getMessage());
        boolean answered = error instanceof RedisCommandExecutionException;
        boolean demoted = answered && message.matches("(?s)(READONLY|UNBLOCKED force) .*");
        boolean lost = !answered && !(error instanceof RedisCommandInterruptedException);
        if (demoted || lost) {
          held.broken = true;
        }
        if (demoted || lost || message.startsWith("MOVED ")) {
          connections.findPrimaries();
        }
        boolean late =
            error instanceof RedisCommandTimeoutException || millisLeft() <= PAUSE_MILLIS;
        if (late || !(demoted && first || lost && resends())) {
          throw error;
        }
        if (!first) {
          pause();
        }
      }
    }
  }

  <R> R await(RedisFuture<R> reply) {
    try {
      while (millisLeft() > PATIENCE_MILLIS && !reply.await(PATIENCE_MILLIS, MILLISECONDS)) {
        if (held.losses != connections.losses.get() && reply.cancel(true)) {
          throw new RedisConnectionException("the connection was lost");
        }
      }
      return LettuceFutures.awaitOrCancel(reply, Math.max(1, millisLeft()), MILLISECONDS);
    } catch (InterruptedException interrupt) {
      throw interrupted(interrupt);
    } finally {
      // It may be blocked still.
      if (alone && (!reply.isDone() || reply.isCancelled())) {
        held.broken = true;
      }
    }
  }

  /** Starts the timeout anew, for a further command within {@link #run}. */
  void restartClock() {
    start = System.nanoTime();
  }

  @Override
  public void close() {
    if (held != null) {
      connections.giveBack(held, alone);
      held = null;
    }
  }

  static <R> R join(Future<R> connecting) {
    try {
      return connecting.get();
    } catch (InterruptedException interrupt) {
      throw interrupted(interrupt);
    } catch (ExecutionException error) {
      throw new RedisConnectionException(error.getCause().getMessage(), error.getCause());
    }
  }

  /** Settings that never worked fail at once, and so does a client that is set not to resend. */
  private boolean resends() {
    ClientOptions options = held.client.getOptions();
    return connections.proven
        && options.isAutoReconnect()
        && options.getDisconnectedBehavior() != DisconnectedBehavior.REJECT_COMMANDS;
  }

  /** To Lettuce, a timeout of 0 is none. */
  private long millisLeft() {
    long timeout = connections.factory.getTimeout();
    return timeout <= 0
        ? Integer.MAX_VALUE
        : timeout - NANOSECONDS.toMillis(System.nanoTime() - start);
  }

  private static void pause() {
    try {
      Thread.sleep(PAUSE_MILLIS);
    } catch (InterruptedException interrupt) {
      throw interrupted(interrupt);
    }
  }

  static RedisCommandInterruptedException interrupted(InterruptedException interrupt) {
    Thread.currentThread().interrupt();
    return new RedisCommandInterruptedException(interrupt);
  }
}
