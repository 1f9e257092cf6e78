package vstate;

import java.util.List;

/** Sends commands for a store. Applications don't use it. */
public interface Sender {
  /**
   * Gives a reply that is an array, a map or nil, or an integer in a list. Strings are bytes.
   *
   * @param keyAt is the argument to route by, since a cluster client knows no module's keys
   */
  List<?> send(String command, int keyAt, List<String> args);
}
