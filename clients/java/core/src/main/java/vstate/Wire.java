package vstate;

import java.util.List;
import java.util.function.Function;

/** What a store needs of its Redis client. Applications don't use it. */
public interface Wire extends Sender {
  /** Calls that block. */
  interface Blocking<R> {
    /** Makes them through the sender. */
    R run(Sender sender) throws InterruptedException;
  }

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
