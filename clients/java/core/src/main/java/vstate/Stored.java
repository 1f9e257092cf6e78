package vstate;

import java.util.Arrays;

/** An entry as the server gives it, before it is decoded. */
record Stored(long version, byte[] payload) {
  /** The version alone doesn't tell: APPEND keeps it. */
  boolean isSameAs(Stored other) {
    return version == other.version && Arrays.equals(payload, other.payload);
  }
}
