package vstate;

import java.time.Duration;

/**
 * What a store adds to its writes.
 *
 * @param receiptTtl is the life of a receipt that the caller names
 * @param resendTtl is the life of the store's own receipts; zero makes none
 * @param confirm is null if no replica need confirm a write
 */
public record Settings(Log log, Duration receiptTtl, Duration resendTtl, Confirm confirm) {
  public static final Settings DEFAULT =
      new Settings(Log.DEFAULT, Duration.ofMinutes(10), Duration.ofSeconds(90), null);

  /** How many replicas must have a write, and within what time. */
  public record Confirm(int replicas, Duration timeout) {
    /** Both must be at least 1. */
    public Confirm {
      Arguments.require(replicas >= 1, "a write can't be confirmed by %d replicas", replicas);
      Arguments.millis(timeout, "the time to confirm a write");
    }
  }

  /** Checks the lives of the receipts. */
  public Settings {
    Arguments.millis(receiptTtl, "the life of a receipt");
    if (!resendTtl.isZero()) {
      Arguments.millis(resendTtl, "the life of the store's own receipts, unless it is 0,");
    }
    Arguments.require(
        confirm == null || !resendTtl.isZero(),
        "to confirm writes a store needs its own receipts, so their life can't be 0");
  }

  /** The same, with other records in the feed. */
  public Settings withLog(Log other) {
    return new Settings(other, receiptTtl, resendTtl, confirm);
  }

  /** The same, with another life for named receipts. */
  public Settings withReceiptTtl(Duration other) {
    return new Settings(log, other, resendTtl, confirm);
  }

  /** The same, with another life for the store's own receipts. */
  public Settings withResendTtl(Duration other) {
    return new Settings(log, receiptTtl, other, confirm);
  }

  /** The same, but a write that too few replicas have in time is an UnconfirmedException. */
  public Settings withConfirm(int replicas, Duration timeout) {
    return new Settings(log, receiptTtl, resendTtl, new Confirm(replicas, timeout));
  }
}
