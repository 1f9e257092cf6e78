package vstate;

import java.time.Duration;

/**
 * What a store adds to its writes.
 *
 * @param receiptTtl is the life of a receipt that the caller names
 * @param resendTtl is the life of the store's own receipts; zero makes none
 */
public record Settings(Log log, Duration receiptTtl, Duration resendTtl) {
  public static final Settings DEFAULT =
      new Settings(Log.DEFAULT, Duration.ofMinutes(10), Duration.ofSeconds(90));

  /** The same, with other records in the feed. */
  public Settings withLog(Log other) {
    return new Settings(other, receiptTtl, resendTtl);
  }

  /** The same, with another life for named receipts. */
  public Settings withReceiptTtl(Duration other) {
    return new Settings(log, other, resendTtl);
  }

  /** The same, with another life for the store's own receipts. */
  public Settings withResendTtl(Duration other) {
    return new Settings(log, receiptTtl, other);
  }
}
