package vstate;

/** A different command has used the receipt that the caller named. This one didn't apply. */
public final class ReceiptException extends RuntimeException {
  private static final long serialVersionUID = 1;

  ReceiptException(String receipt) {
    super("the receipt '%s' belongs to a different command".formatted(receipt));
  }
}
