package vstate;

/** A value that carries the version at which it was read or written. */
public interface Versioned<V> {
  /** The version, or 0 for a value that was never stored. */
  long version();

  /** A copy with this version. */
  V withVersion(long version);

  /** The id under which the store indexes this value, or null for none. */
  default String requestId() {
    return null;
  }
}
