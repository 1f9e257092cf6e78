package vstate;

/**
 * A write reached the server too late to be judged. That copy didn't apply, but an earlier one may
 * have.
 */
public final class UnknownOutcomeException extends RuntimeException {
  private static final long serialVersionUID = 1;

  UnknownOutcomeException(String key, RuntimeException cause) {
    super(
        "the write to '%s' came too late to be judged: the outcome is unknown".formatted(key),
        cause);
  }
}
