package vstate.spring;

import java.util.ArrayDeque;
import java.util.Deque;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import vstate.Wire;

/** The connection that all threads share, and those for calls that block. */
final class Connections {
  private static final int MOST_IDLE = 8;

  private final LettuceConnectionFactory factory;
  private final Connection shared;
  private final Deque<Connection> idle = new ArrayDeque<>();
  private boolean closed;

  interface BlockingCall<R> {
    R run(Wire wire) throws InterruptedException;
  }

  Connections(LettuceConnectionFactory factory) {
    this.factory = factory;
    shared = Connection.open(factory);
  }

  Wire shared() {
    return shared.commands();
  }

  /** A call that throws may have left its connection blocked, so that one isn't used again. */
  <R> R onItsOwn(BlockingCall<R> call) throws InterruptedException {
    Connection own = takeIdle();
    own = own == null ? Connection.open(factory) : own;
    boolean kept = false;
    try {
      R result = call.run(own.commands());
      kept = keep(own);
      return result;
    } finally {
      if (!kept) {
        own.close();
      }
    }
  }

  synchronized void close() {
    closed = true;
    idle.forEach(Connection::close);
    idle.clear();
    shared.close();
  }

  private synchronized Connection takeIdle() {
    return idle.pollLast();
  }

  private synchronized boolean keep(Connection connection) {
    return !closed && idle.size() < MOST_IDLE && idle.add(connection);
  }
}
