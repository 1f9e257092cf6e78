package vstate;

/** A mirror can't go on from the records, and must list again. */
final class OutOfStepException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Whether the stream has lost records that the mirror needed. */
  final boolean overtaken;

  OutOfStepException(String why, boolean overtaken) {
    super(why);
    this.overtaken = overtaken;
  }

  OutOfStepException(String why) {
    this(why, false);
  }
}
