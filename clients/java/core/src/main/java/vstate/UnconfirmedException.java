package vstate;

/**
 * A write applied, but a failover may lose it. The cause is what ended the wait for the replicas,
 * or null if its time ran out. The steps of a transaction have their results.
 */
public final class UnconfirmedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  UnconfirmedException(String key, RuntimeException cause) {
    super(
        "the write to '%s' applied, but may be lost: too few replicas confirmed it".formatted(key),
        cause);
  }
}
