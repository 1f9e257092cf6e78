package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.regex.Pattern;

/**
 * The reply to a command, or to a step of a transaction.
 *
 * @param version is null if there is no key; for a COUNT step it is the count, and for the store's
 *     own receipt the server's time
 * @param fetched is the payload's bytes, a list of picks, or null
 */
record Outcome(String status, Long version, Object fetched) {
  private static final Pattern BROKEN_FRAME = Pattern.compile("\\{\"@v\":\\d|\\z");

  /** Takes a list of a status, a version and perhaps what was fetched. */
  static Outcome of(Object reply) {
    List<?> parts = (List<?>) reply;
    Long version = parts.get(1) == null ? null : Long.valueOf(text(parts.get(1)));
    Object fetched = parts.size() > 2 ? parts.get(2) : null;
    return new Outcome(text(parts.get(0)), version, fetched);
  }

  /** Takes the reply to VSTATE.GET, which has no status. Nil is MISSING. */
  static Outcome ofGet(List<?> reply) {
    if (isNil(reply)) {
      return new Outcome("MISSING", null, null);
    }
    return new Outcome("OK", Long.valueOf(text(reply.get(0))), reply.get(1));
  }

  /** Whether the witness and the conditions held. */
  boolean ok() {
    return status.equals("OK");
  }

  static String status(Object reply) {
    return text(((List<?>) reply).get(0));
  }

  static boolean holds(Object reply) {
    return status(reply).equals("OK");
  }

  static boolean allHold(List<?> replies) {
    return replies.stream().allMatch(Outcome::holds);
  }

  /** Whether a named receipt is from an earlier call of the same update. */
  static boolean appliedBefore(List<?> replies) {
    return replies.stream().anyMatch(reply -> status(reply).equals("APPLIED"));
  }

  /** A read gives a malformed entry as version 0, with its broken frame. */
  boolean malformed() {
    boolean unframed = version != null && version <= 0 && fetched instanceof byte[];
    return status.equals("MALFORMED") || unframed && BROKEN_FRAME.matcher(payload()).lookingAt();
  }

  String payload() {
    return text(fetched);
  }

  /** The server drops a byte-order mark only from what is written through it. */
  byte[] json() {
    boolean marked = version <= 0 && payload().startsWith("\uFEFF"); // a byte-order mark
    return marked ? payload().substring(1).getBytes(UTF_8) : (byte[]) fetched;
  }

  /** Lettuce puts even a nil reply into a list. */
  static boolean isNil(List<?> reply) {
    return reply == null || reply.isEmpty() || reply.get(0) == null;
  }

  static String text(Object bytes) {
    return bytes == null ? null : new String((byte[]) bytes, UTF_8);
  }
}
