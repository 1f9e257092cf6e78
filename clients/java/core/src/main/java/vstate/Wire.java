package vstate;

import java.time.Duration;
import java.util.List;
import java.util.function.Function;

/** What a store needs of its Redis client. Applications don't use it. */
public interface Wire extends Sender {
  /** Calls that block. */
  interface Blocking<R> {
    /** Makes them through the sender. */
    R run(Sender sender) throws InterruptedException;
  }

  /** One connection to one server. Once that is lost, every command fails, and none is resent. */
  interface Line extends AutoCloseable {
    /** Gives a reply as a {@link Sender} does, and a string in a list. */
    List<?> send(String command, List<byte[]> args);

    /**
     * For the later commands, adds a slice of blocking to the client's timeout, up to a longest
     * one. Gives the time for which they may block.
     */
    Duration limit(Duration slice, Duration longest);

    @Override
    void close();
  }

  /**
   * A line to the key's primary, which takes nothing from other calls.
   *
   * @param mayHaveMoved has a cluster's client look for its primaries first
   */
  Line lineTo(String key, boolean mayHaveMoved);

  /** Whether a line has failed since its server couldn't be reached, or didn't answer in time. */
  boolean isLoss(RuntimeException error);

  /** A sender to each primary, as they are now. */
  List<Sender> primaries();

  /** Gives the call connections that no other call needs. */
  <R> R apart(Blocking<R> call) throws InterruptedException;

  /**
   * The same, with one connection to the key's primary. If that is lost after its first reply, each
   * later command fails. If {@code call} throws for a lost connection, it may be run again.
   */
  <R> R onOneConnection(String key, Function<Sender, R> call);

  /** The store's own receipts, which all stores on this client share. */
  Sessions sessions();
}
