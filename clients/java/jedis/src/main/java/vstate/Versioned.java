package vstate;

/** A value that carries the version at which it was read or written. */
public interface Versioned<V> {
  /** The version, or 0 for a value that was never stored. */
  long version();

  /** A copy with this version. */
  V withVersion(long version);

  /**
   * The id under which the store indexes this value, or null for none. It has no default, so that a
   * value whose accessor has another name can't go unindexed without a word.
   */
  String requestId();
}
