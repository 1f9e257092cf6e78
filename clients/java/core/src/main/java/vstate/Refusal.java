package vstate;

import java.io.Serializable;
import java.util.Map;

/**
 * A witness or a condition didn't hold, and nothing has changed.
 *
 * @param version is the key's current version, or null if there is no key
 * @param picked is the JSON text of the picks from the stored payload
 * @param step is the refused step's place in its transaction, from 0
 */
public record Refusal(String key, String status, Long version, Map<String, String> picked, int step)
    implements Serializable {
  Refusal(String key, String status, Long version) {
    this(key, status, version, Map.of(), 0);
  }

  /** The message of its exception. */
  public String message() {
    return "can't use '%s': it is %s".formatted(key, status);
  }
}
