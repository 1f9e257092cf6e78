package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;

/**
 * The reply to a command, or to a step of a transaction.
 *
 * @param version is null if there is no key; for a COUNT step it is the count
 * @param fetched is the payload's bytes, a list of picks, or null
 * @param appliedBefore tells that an earlier call has left the transaction's receipt
 */
public record Outcome(String status, Long version, Object fetched, boolean appliedBefore) {
  /**
   * Matches nothing, so a CHECK with it reads. Unlike GET that tells a malformed entry, and gives a
   * legacy entry's digest, which moves when an old client writes.
   */
  public static final String NO_VERSION = "-1";

  /** Takes a list of a status, a version and perhaps what was fetched. */
  public static Outcome of(Object reply, boolean appliedBefore) {
    List<?> parts = (List<?>) reply;
    Long version = parts.get(1) == null ? null : Long.valueOf(text(parts.get(1)));
    Object fetched = parts.size() > 2 ? parts.get(2) : null;
    return new Outcome(text(parts.get(0)), version, fetched, appliedBefore);
  }

  /** Takes the reply to VSTATE.GET, which has no status. */
  public static Outcome ofGet(List<?> reply) {
    return new Outcome("OK", Long.valueOf(text(reply.get(0))), reply.get(1), false);
  }

  /** Whether the witness and the conditions held. */
  public boolean ok() {
    return status.equals("OK");
  }

  /** Whether an edit was made, now or by an earlier call whose result fails its conditions. */
  public boolean edited() {
    return ok() || appliedBefore && status.equals("UNMET");
  }

  /** Whether there is an entry whose payload can be decoded. */
  public boolean readable() {
    return version != null && !status.equals("MALFORMED");
  }

  String payload() {
    return text(fetched);
  }

  static String text(Object bytes) {
    return bytes == null ? null : new String((byte[]) bytes, UTF_8);
  }
}
