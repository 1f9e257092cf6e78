package vstate;

import java.util.List;
import java.util.stream.Stream;

/** What a store needs of its Redis client. Applications don't use it. */
public interface Wire {
  /**
   * Sends a command whose reply is an array, a map or nil. Strings come back as bytes.
   *
   * @param keyAt is the argument to route by, since a cluster client knows no module's keys
   */
  List<?> send(String command, int keyAt, List<String> args);

  /**
   * The keys of type string that match, from every primary, as one SCAN after another gives them.
   */
  Stream<List<String>> scan(String pattern, int count);
}
