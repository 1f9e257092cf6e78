package vstate;

import java.io.ByteArrayOutputStream;
import java.util.Optional;

/** Applies a record's field "changes", which is any number of {@code offset,count,length:text;}. */
final class Splices {
  private static final int NO_NUMBER = -1;

  private final byte[] changes;
  private int at;

  private Splices(byte[] changes) {
    this.changes = changes;
  }

  /** Empty if the changes are malformed, or don't fit the payload. */
  static Optional<byte[]> apply(byte[] payload, byte[] changes) {
    return new Splices(changes).onto(payload);
  }

  private Optional<byte[]> onto(byte[] payload) {
    ByteArrayOutputStream result = new ByteArrayOutputStream(payload.length + changes.length);
    int copied = 0;
    while (at < changes.length) {
      int offset = numberBefore(',');
      int count = numberBefore(',');
      int length = numberBefore(':');
      boolean fits = offset >= copied && count >= 0 && count <= payload.length - offset;
      if (!fits || length < 0 || length >= changes.length - at || changes[at + length] != ';') {
        return Optional.empty();
      }
      result.write(payload, copied, offset - copied);
      result.write(changes, at, length);
      copied = offset + count;
      at += length + 1;
    }
    result.write(payload, copied, payload.length - copied);
    return Optional.of(result.toByteArray());
  }

  /** Nine digits are enough for the longest string that the server holds. */
  private int numberBefore(char end) {
    int start = at;
    int number = 0;
    while (at < changes.length && at - start < 9 && changes[at] >= '0' && changes[at] <= '9') {
      number = number * 10 + changes[at++] - '0';
    }
    return at > start && at < changes.length && changes[at++] == end ? number : NO_NUMBER;
  }
}
